/** Addresses relative to the page's root, which a reverse proxy may have put under any prefix. */

export type Query = Readonly<Record<string, string | number | null | undefined>>;

/** The script is ROOT/assets/page.js. In a report it has no address, and nothing is fetched. */
function findRoot(): string {
  const script = document.currentScript;
  return script instanceof HTMLScriptElement && script.src ? new URL("..", script.src).href : "";
}

export const ROOT = findRoot();

/** Leaves out what is null, undefined or empty. */
export function address(path: string, query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== null && value !== undefined && value !== "") search.set(name, String(value));
  }
  const text = search.toString().replaceAll("%3A", ":");
  return text ? `${path}?${text}` : path;
}
