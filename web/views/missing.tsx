import type { VNode } from "preact";

import { sentence } from "../format";
import { Link, useTitle } from "../navigation";
import { Prose } from "../parts/layout";

export function Missing({ title, cause }: { title: string; cause: string }): VNode {
  useTitle(title);
  return (
    <div class="card narrow">
      <h1>{title}</h1>
      <p>
        <Prose text={sentence(cause)} />
      </p>
      <p>
        <Link to="">See all findings</Link> or <Link to="fleet">all services</Link>.
      </p>
    </div>
  );
}
