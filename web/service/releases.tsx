/** What the views of one service share: its releases, and the heading that leads between them. */
import type { ComponentChildren, VNode } from "preact";

import { address } from "../address";
import { useAnswer } from "../api/use_answer";
import { releaseName, secondsOf } from "../format";
import { Link, usePlace } from "../navigation";
import type { Options } from "../parts/controls";
import { Loaded } from "../parts/loaded";
import { Missing } from "../views/missing";

export interface Sampled {
  service: string;
  /** The newest first. */
  releases: readonly string[];
  /** Unix seconds. */
  firstSeen: number;
  lastSeen: number;
  lastSeenOf: ReadonlyMap<string | null, number>;
}

export function releaseOptions({ releases }: Sampled): Options {
  return [["", "All"], ...releases.map((name) => [name, releaseName(name)] as const)];
}

/** Shows its children once the service in the address is known to have samples. */
export function WithService({
  children,
}: {
  children: (sampled: Sampled) => ComponentChildren;
}): VNode {
  const service = usePlace().query.service ?? "";
  const answer = useAnswer("releases", service ? { service } : null);
  const seen = (answer.value ?? []).flatMap(({ release, first_seen: first, last_seen: last }) =>
    first && last ? [{ release, first: secondsOf(first), last: secondsOf(last) }] : [],
  );

  if (!service || answer.error?.status === 404 || (answer.value && !seen.length)) {
    return (
      <Missing
        title="No such service"
        cause={service ? `no samples of '${service}' are stored` : "the address names no service"}
      />
    );
  }
  const sampled = {
    service,
    releases: seen.flatMap(({ release }) => (release ? [release] : [])).reverse(),
    firstSeen: seen.reduce((time, { first }) => Math.min(time, first), Infinity),
    lastSeen: seen.reduce((time, { last }) => Math.max(time, last), 0),
    lastSeenOf: new Map(seen.map(({ release, last }) => [release || null, last])),
  };
  return <Loaded answer={answer}>{() => children(sampled)}</Loaded>;
}

export function ServiceHeading({ service }: { service: string }): VNode {
  const { path } = usePlace();
  return (
    <div>
      <h1>
        <bdi>{service}</bdi>
      </h1>
      <nav class="tabs" aria-label="Service">
        <Link to={address("service", { service })} isCurrent={path === "service"}>
          Profile
        </Link>
        <Link to={address("compare", { service })} isCurrent={path === "compare"}>
          Compare
        </Link>
        <Link to={address("", { service })}>Findings</Link>
      </nav>
    </div>
  );
}
