/** The front page: open regressions by cost, then everything else. */
import type { VNode } from "preact";

import type { Finding, Service } from "../api/types";
import { useAnswer } from "../api/use_answer";
import { byCost, FindingList } from "../finding/list";
import { isOpenRegression, statusOf } from "../finding/wording";
import { amount, count, secondsOf } from "../format";
import { Link, usePlace, useTitle } from "../navigation";
import { Select } from "../parts/controls";
import { Age, Card } from "../parts/layout";
import { Loaded } from "../parts/loaded";
import { Welcome } from "./welcome";

/** Agents send every minute, so this much silence is no accident. */
const STALE_SECONDS = 15 * 60;
const FIRST_OPEN = 50;
const FIRST_OTHERS = 5;

function needsAttention(finding: Finding): boolean {
  return isOpenRegression(finding) && ["firing", "acknowledged"].includes(statusOf(finding));
}

function Section({
  title,
  note,
  findings,
}: {
  title: string;
  note?: string;
  findings: Finding[];
}): VNode | null {
  return findings.length ? (
    <Card title={title} note={note}>
      <FindingList findings={findings} first={FIRST_OTHERS} />
    </Card>
  ) : null;
}

/** Without it, a broken pipeline would read as an all-clear. */
function Staleness({ services }: { services: readonly Service[] }): VNode | null {
  const newest = services
    .map((service) => service.last_seen)
    .sort()
    .at(-1);
  if (newest === undefined || Date.now() / 1000 - secondsOf(newest) < STALE_SECONDS) return null;
  return (
    <div class="notice">
      <p>
        The newest samples are from <Age time={newest} />, so nothing later can show here.{" "}
        <Link to="fleet">See the fleet</Link>.
      </p>
    </div>
  );
}

function Overview({
  findings,
  services,
}: {
  findings: readonly Finding[];
  services: readonly Service[] | undefined;
}): VNode {
  const { query, change } = usePlace();
  const names = [
    ...new Set([...findings, ...(services ?? [])].map(({ service }) => service)),
  ].sort();
  const isChosen = ({ service }: { service: string }): boolean =>
    !query.service || service === query.service;
  const chosen = findings.filter(isChosen).sort((a, b) => b.time.localeCompare(a.time));
  const open = chosen.filter(needsAttention).sort(byCost);
  const cores = open.reduce((sum, finding) => sum + (finding.delta_cores ?? 0), 0);
  const isUnknown =
    Boolean(query.service) && services !== undefined && !names.includes(query.service ?? "");
  return (
    <>
      <div class="title">
        <div>
          <h1>
            {isUnknown
              ? "No such service"
              : open.length
                ? count(open.length, "open regression")
                : "No regression needs you"}
          </h1>
          <p class="note">
            {open.length
              ? `${amount(cores)} cores once all hosts have ${open.length > 1 ? "them" : "it"}`
              : "A clear one shows about an hour after its deploy."}
          </p>
        </div>
        <Select
          label="Service"
          value={query.service ?? ""}
          options={[["", "All"], ...names.map((name) => [name, name] as const)]}
          onChange={(service) => change({ service })}
        />
      </div>
      <Staleness services={services?.filter(isChosen) ?? []} />
      {open.length > 0 && (
        <div class="card bare">
          <FindingList findings={open} first={FIRST_OPEN} />
        </div>
      )}
      <Section
        title="Set aside"
        note="Still open, but muted, expected or a false alarm"
        findings={chosen
          .filter((finding) => isOpenRegression(finding) && !needsAttention(finding))
          .sort(byCost)}
      />
      <Section
        title="Resolved"
        findings={chosen.filter(({ kind, state }) => kind === "regression" && state !== "open")}
      />
      <Section
        title="Other changes"
        note="These alert nobody"
        findings={chosen.filter(({ kind }) => kind !== "regression")}
      />
    </>
  );
}

export function FindingsView(): VNode {
  const findings = useAnswer("findings", {}, { isLive: true });
  const services = useAnswer("services", {}, { isLive: true });
  const isEmpty = findings.value?.length === 0;

  useTitle("Findings");
  if (!isEmpty)
    return (
      <Loaded answer={findings}>
        {(value) => <Overview findings={value} services={services.value} />}
      </Loaded>
    );
  return (
    <Loaded answer={services}>
      {(value) => (value.length ? <Overview findings={[]} services={value} /> : <Welcome />)}
    </Loaded>
  );
}
