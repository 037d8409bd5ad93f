import type { VNode } from "preact";

import type { Finding, Suspect } from "../api/types";
import { count, sentence, shellWord, wholePercent } from "../format";
import { OutsideLink } from "../navigation";
import { Command, useFirst } from "../parts/controls";
import { Badge, Card, Prose } from "../parts/layout";
import { Empty } from "../parts/loaded";
import { dedent, parsePatch, type Row } from "./patch";
import { culpritOf, isBlamed } from "./wording";

const FIRST_SUSPECTS = 3;
const FIRST_LINES = 20;

function Line({ kind, line, text }: Row): VNode {
  const Text = kind === "added" ? "ins" : kind === "removed" ? "del" : "span";
  return (
    <div class={kind}>
      <span class="number" aria-hidden="true">
        {line}
      </span>
      <span class="sign">{kind === "added" ? "+" : kind === "removed" ? "−" : ""}</span>
      <Text>{text}</Text>
    </div>
  );
}

export function Diff({ text }: { text: string }): VNode {
  const { file, rows } = parsePatch(text);
  const [shown, more] = useFirst(dedent(rows), FIRST_LINES);
  return (
    <div class="diff">
      <p>
        <bdi>{file}</bdi>
      </p>
      <div class="lines" role="group" aria-label={`Changes to ${file}`} tabIndex={0}>
        <div>
          {shown.map((row, at) => (
            <Line key={at} {...row} />
          ))}
        </div>
      </div>
      {more}
    </div>
  );
}

function Item({ suspect, isOpen }: { suspect: Suspect; isOpen: boolean }): VNode {
  const { commit, subject, author, reason, diff } = suspect;
  return (
    <li>
      <div class="suspect">
        <Badge tone={isBlamed(suspect) ? "worse" : "plain"}>
          {wholePercent(suspect.confidence)}
        </Badge>
        <div>
          <h3>
            <bdi>{subject}</bdi>
          </h3>
          <p class="note">
            <OutsideLink url={suspect.url}>
              <code title={commit}>{commit.slice(0, 10)}</code>
            </OutsideLink>
            {author && (
              <>
                {" "}
                · <bdi title={author}>{author.replace(/ <[^<]*>$/, "")}</bdi>
              </>
            )}{" "}
            · {reason}
          </p>
        </div>
      </div>
      {diff && (
        <details open={isOpen}>
          <summary>Diff</summary>
          <Diff text={diff} />
        </details>
      )}
    </li>
  );
}

const SAME_COMMIT = "Both releases are the same commit. Look at the build and the settings.";

export function Suspects({ finding }: { finding: Finding }): VNode | null {
  const { suspects, range } = finding;
  const best = suspects[0]?.confidence ?? 0;
  const [shown, more] = useFirst(suspects, FIRST_SUSPECTS);
  const note = range?.commits ? (
    <>
      Among <OutsideLink url={range.url}>{count(range.commits, "commit")}</OutsideLink>, by
      confidence
    </>
  ) : null;
  if (!suspects.length && !range && finding.source_problem === null) return null;
  return (
    <Card title="Suspects" note={note}>
      {suspects.length ? (
        <ol class="suspects">
          {shown.map((suspect) => (
            <Item key={suspect.commit} suspect={suspect} isOpen={suspect.confidence >= best / 2} />
          ))}
        </ol>
      ) : (
        <Empty>
          <Prose text={sentence(finding.source_problem ?? SAME_COMMIT)} />
        </Empty>
      )}
      {more}
      {range && suspects.length > 0 && !culpritOf(finding) && (
        <>
          <p>
            No commit is blamed. To find it in <code>{range.repo}</code>, add your own commands to
            this:
          </p>
          <Command
            text={`stackshift bisect --repo ${shellWord(range.repo)} --good ${shellWord(range.good)} --bad ${shellWord(range.bad)} --build COMMAND --run COMMAND`}
          />
        </>
      )}
    </Card>
  );
}
