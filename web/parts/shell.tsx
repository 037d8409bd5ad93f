/** What surrounds every view and report. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";

import { Link } from "../navigation";

function Logo(): VNode {
  return (
    <svg viewBox="0 0 24 24" width="22" height="22" aria-hidden="true">
      <rect x="2" y="17" width="20" height="5" rx="1" />
      <rect x="2" y="10" width="13" height="5" rx="1" />
      <rect x="9" y="3" width="13" height="5" rx="1" class="shifted" />
    </svg>
  );
}

function Contained({ children }: { children: ComponentChildren }): VNode {
  const [error] = useErrorBoundary(reportError) as [unknown, unknown];
  if (!error) return <>{children}</>;
  return (
    <p class="notice worse" role="alert">
      The page cannot show this. If the collector was upgraded meanwhile, reload.
    </p>
  );
}

function focusSearch(event: KeyboardEvent): void {
  const search = document.querySelector<HTMLInputElement>("input[type=search]");
  if (
    event.key !== "/" ||
    event.ctrlKey ||
    event.metaKey ||
    !search ||
    event.target instanceof HTMLInputElement
  )
    return;
  event.preventDefault();
  search.focus();
}

interface Props {
  /** When it changes the view starts afresh, and gets the keyboard's focus. */
  viewKey: string;
  header: ComponentChildren;
  children: ComponentChildren;
}

export function Shell({ viewKey, header, children }: Props): VNode {
  const main = useRef<HTMLElement>(null);
  const lastKey = useRef(viewKey);

  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => {
      removeEventListener("keydown", focusSearch);
    };
  }, []);
  useEffect(() => {
    const isInView = main.current?.contains(document.activeElement);
    if (lastKey.current !== viewKey && !isInView) main.current?.focus({ preventScroll: true });
    lastKey.current = viewKey;
  }, [viewKey]);

  return (
    <>
      <header class="masthead">
        <Link to="" class="brand">
          <Logo />
          <span>stackshift</span>
        </Link>
        {header}
      </header>
      <main ref={main} tabIndex={-1}>
        <Contained key={viewKey}>{children}</Contained>
      </main>
    </>
  );
}
