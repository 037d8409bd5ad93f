/** A report: one file with its data inside, as api/page/report.c writes it. */
import type { VNode } from "preact";

import type { Evidence, Explanation, Time } from "./api/types";
import { Experiment, type ExperimentContent } from "./experiment/experiment";
import { Sheet } from "./finding/sheet";
import { PlaceContext, usePrivatePlace } from "./navigation";
import { Moment } from "./parts/layout";
import { Shell } from "./parts/shell";
import { TrainingSheet } from "./training/sheet";
import type { Training } from "./training/types";

/** The content of each kind of report. */
interface Contents {
  finding: { finding: Explanation; evidence: Evidence };
  ab: ExperimentContent;
  bisect: ExperimentContent;
  training: Training;
}

export interface ReportData<Kind extends keyof Contents = keyof Contents> {
  kind: Kind;
  written_at: Time;
  content: Contents[Kind];
}

const VIEWS: { [Kind in keyof Contents]: (content: Contents[Kind]) => VNode } = {
  finding: ({ finding, evidence }) => (
    <Sheet
      finding={finding}
      evidence={{ value: evidence, error: undefined, isLoading: false, reload: () => undefined }}
    />
  ),
  ab: (content) => <Experiment {...content} />,
  bisect: (content) => <Experiment {...content} />,
  training: (training) => <TrainingSheet training={training} />,
};

export function Report<Kind extends keyof Contents>({
  kind,
  written_at: time,
  content,
}: ReportData<Kind>): VNode {
  return (
    <PlaceContext.Provider value={usePrivatePlace()}>
      <Shell
        viewKey=""
        header={
          <span class="note">
            As of <Moment time={time} />
          </span>
        }
      >
        {VIEWS[kind](content)}
      </Shell>
    </PlaceContext.Provider>
  );
}
