/** One service's profile: its CPU over time, its top functions and its flame graph. */
import type { VNode } from "preact";

import { useAnswer } from "../api/use_answer";
import { byCost, FindingList } from "../finding/list";
import { FlameGraph } from "../flame/flame_graph";
import { timeOf } from "../format";
import { usePlace, useTitle } from "../navigation";
import { Download, type Options, Segments, Select } from "../parts/controls";
import { Card } from "../parts/layout";
import { Loaded } from "../parts/loaded";
import { releaseOptions, type Sampled, ServiceHeading, WithService } from "../service/releases";
import { Timeline } from "../service/timeline";
import { TopFunctions } from "../service/top_functions";

const RANGE_HOURS = new Map([
  ["1h", 1],
  ["6h", 6],
  ["24h", 24],
  ["7d", 168],
  ["30d", 720],
]);
const RANGES: Options = [...RANGE_HOURS.keys()].map((name) => [name, name]);
const USUAL_RANGE = "24h";
const FIRST_REGRESSIONS = 2;

function Regressions({ service }: { service: string }): VNode | null {
  const { value = [] } = useAnswer("findings", { service, kind: "regression", state: "open" });
  return value.length ? (
    <div class="card bare">
      <FindingList findings={[...value].sort(byCost)} first={FIRST_REGRESSIONS} />
    </div>
  ) : null;
}

function Profile({ sampled }: { sampled: Sampled }): VNode {
  const { query, change } = usePlace();
  const { service } = sampled;
  const range =
    query.from || query.to
      ? ""
      : RANGE_HOURS.has(query.range ?? "")
        ? (query.range ?? "")
        : USUAL_RANGE;
  // A range ends with the newest samples, so that an old release or import is not an empty page.
  const end = sampled.lastSeenOf.get(query.release ?? "") ?? sampled.lastSeen;
  const from = range
    ? timeOf(60 * Math.floor(end / 60) - 3600 * (RANGE_HOURS.get(range) ?? 0))
    : query.from;
  const selection = { service, release: query.release, from, to: query.to };
  const flame = useAnswer("flame", selection);

  useTitle(service);
  return (
    <>
      <div class="title">
        <ServiceHeading service={service} />
        <div class="tools">
          <Select
            label="Release"
            options={releaseOptions(sampled)}
            value={query.release ?? ""}
            onChange={(release) => change({ release })}
          />
          <Segments
            label="Time up to the newest samples"
            options={RANGES}
            value={range}
            onChange={(name) => change({ range: name, from: null, to: null })}
          />
        </div>
      </div>
      <Regressions service={service} />
      <Timeline selection={selection} />
      <TopFunctions selection={selection} />
      <Card
        title="Flame graph"
        note="Callers are above their callees. Each binary has its colour, and the kernel is green."
        tools={
          flame.value && (
            <Download
              label="Save as pprof"
              route="profile"
              query={selection}
              file={`${service}.pprof`}
            />
          )
        }
      >
        <Loaded answer={flame}>
          {(value) => <FlameGraph flame={value} focus={query.function} />}
        </Loaded>
      </Card>
    </>
  );
}

export function ServiceView(): VNode {
  return <WithService>{(sampled) => <Profile sampled={sampled} />}</WithService>;
}
