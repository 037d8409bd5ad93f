/** The served page. api/routes.c lists the same paths. */
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";

import { SessionContext } from "./api/session";
import { forgetAnswers } from "./api/use_answer";
import { Link, PlaceContext, useBrowserPlace } from "./navigation";
import { Shell } from "./parts/shell";
import { recall, remember } from "./storage";
import { CompareView } from "./views/compare";
import { FindingView } from "./views/finding";
import { FindingsView } from "./views/findings";
import { FleetView } from "./views/fleet";
import { Missing } from "./views/missing";
import { ServiceView } from "./views/service";
import { SignIn } from "./views/sign_in";

function View({ path }: { path: string }): VNode {
  const id = /^findings\/(\w+)$/.exec(path)?.[1];
  if (id) return <FindingView id={id} />;
  if (path === "") return <FindingsView />;
  if (path === "fleet") return <FleetView />;
  if (path === "service") return <ServiceView />;
  if (path === "compare") return <CompareView />;
  return <Missing title="No such page" cause="the address may have been cut short" />;
}

export function App(): VNode {
  const place = useBrowserPlace();
  const { path, query } = place;
  const [asksAt, setAsksAt] = useState<string | null>(null);
  const [tokens, setTokens] = useState(0);
  const session = useMemo(() => ({ askForToken: () => setAsksAt(path) }), [path]);

  const startAfresh = (): void => {
    forgetAnswers();
    setAsksAt(null);
    setTokens(tokens + 1);
  };
  const signOut = (): void => {
    remember("token", "", "device");
    startAfresh();
  };
  const header = (
    <>
      <nav class="tabs" aria-label="Main">
        <Link to="" isCurrent={path === ""}>
          Findings
        </Link>
        <Link to="fleet" isCurrent={path === "fleet"}>
          Fleet
        </Link>
      </nav>
      {recall("token") && (
        <button type="button" class="small" onClick={signOut}>
          Sign out
        </button>
      )}
    </>
  );
  return (
    <PlaceContext.Provider value={place}>
      <SessionContext.Provider value={session}>
        <Shell viewKey={`${tokens} ${path} ${path && (query.service ?? "")}`} header={header}>
          {asksAt === path ? <SignIn onDone={startAfresh} /> : <View path={path} />}
        </Shell>
      </SessionContext.Provider>
    </PlaceContext.Provider>
  );
}
