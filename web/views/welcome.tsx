/** What an empty install shows. The view behind it appears by itself once samples arrive. */
import type { VNode } from "preact";

import { ROOT } from "../address";
import { shellWord } from "../format";
import { Command } from "../parts/controls";
import { Card, Prose } from "../parts/layout";
import { recall } from "../storage";

export function Welcome(): VNode {
  const collector = (role: string): string =>
    `--collector ${shellWord(ROOT.slice(0, -1))}${recall("token") ? ` --token-file ${role}.token` : ""}`;
  return (
    <div class="stack welcome">
      <div>
        <h1>No samples yet</h1>
        <p class="note">
          The collector is running. This page changes by itself when the first window arrives, about
          a minute after an agent starts.
        </p>
      </div>
      <Card
        title="1. Start an agent on each host"
        note={
          <Prose text="It samples the whole host; add `--pid` or `--cgroup` for only one service." />
        }
      >
        <Command text={`sudo stackshift-agent ${collector("ingest")}`} />
        <p class="note">
          Or import what another profiler wrote: pprof, folded stacks or perf script.
        </p>
        <Command
          text={`stackshift import ${collector("ingest")} \\\n  --service shop --release v41 --host web-1 cpu.pprof`}
        />
      </Card>
      <Card
        title="2. Name the service and its release"
        note="In the environment of the service's processes."
      >
        <Command text={"OTEL_SERVICE_NAME=shop\nOTEL_RESOURCE_ATTRIBUTES=service.version=v41"} />
      </Card>
      <Card
        title="3. Tell it each release's commit"
        note="From CI, so that a regression comes with its suspects."
      >
        <Command
          text={`stackshift release add ${collector("admin")} \\\n  --service shop --release v41 --repo https://git.example.com/shop.git --commit v41`}
        />
      </Card>
    </div>
  );
}
