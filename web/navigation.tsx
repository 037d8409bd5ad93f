/** Where the reader is. All that chooses what a view shows is in its address. */
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";

import { address, type Query, ROOT } from "./address";

/** A step is one that the back button undoes; typing and the like only replace the address. */
export type Move = "step" | "replace";

export interface Place {
  path: string;
  query: Readonly<Record<string, string | undefined>>;
  /** Changes some of the query, and stays in the view. */
  change: (query: Query, move?: Move) => void;
  /** Absent in a report, which has no other views. */
  go?: (to: string) => void;
}

export const PlaceContext = createContext<Place>({ path: "", query: {}, change: () => undefined });

export function usePlace(): Place {
  return useContext(PlaceContext);
}

const queryOf = (search: string): Place["query"] => Object.fromEntries(new URLSearchParams(search));

export function useBrowserPlace(): Place {
  const [href, setHref] = useState(location.href);

  useEffect(() => {
    const follow = (): void => {
      setHref(location.href);
    };
    addEventListener("popstate", follow);
    return () => {
      removeEventListener("popstate", follow);
    };
  }, []);

  return useMemo(() => {
    const url = new URL(href);
    const path = url.pathname.slice(new URL(ROOT).pathname.length);
    const visit = (to: string, move: Move): void => {
      const isSame = ROOT + to === location.href;
      history[move === "step" && !isSame ? "pushState" : "replaceState"](null, "", ROOT + to);
      setHref(location.href);
    };
    return {
      path,
      query: queryOf(url.search),
      change: (query, move = "step") => {
        visit(address(path, { ...queryOf(location.search), ...query }), move);
      },
      go: (to) => {
        visit(to, "step");
        if (to.split("?")[0] !== path) scrollTo(0, 0);
      },
    };
  }, [href]);
}

/** For a report: a viewer of attachments may not allow changes of its address. */
export function usePrivatePlace(): Place {
  const [search, setSearch] = useState("");

  return useMemo(
    () => ({
      path: "",
      query: queryOf(search),
      change: (query) => {
        setSearch((last) => address("", { ...queryOf(last), ...query }));
      },
    }),
    [search],
  );
}

interface LinkProps {
  to: string;
  class?: string;
  isCurrent?: boolean;
  children: ComponentChildren;
}

/** A link to another view; in a report, only its text. */
export function Link({ to, isCurrent, children, ...rest }: LinkProps): VNode {
  const { go } = usePlace();
  if (!go) return <span {...rest}>{children}</span>;

  const follow = (event: MouseEvent): void => {
    if (event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  };
  return (
    <a href={ROOT + to} onClick={follow} aria-current={isCurrent ? "page" : undefined} {...rest}>
      {children}
    </a>
  );
}

/** Only a web address becomes a link. */
export function OutsideLink(props: {
  url: string | null | undefined;
  children: ComponentChildren;
}): VNode {
  if (!props.url || !/^https?:\/\//i.test(props.url)) return <>{props.children}</>;
  return (
    <a href={props.url} target="_blank" rel="noopener noreferrer">
      {props.children}
    </a>
  );
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · stackshift`;
  }, [title]);
}
