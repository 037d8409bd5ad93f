/** Requests to the collector. The token travels only in a header. */
import { address, type Query, ROOT } from "../address";
import { recall } from "../storage";
import type { Answers } from "./types";

export class Refusal extends Error {
  /** The status is 0 if no reply came. */
  constructor(
    readonly status: number,
    cause: string,
  ) {
    super(cause);
  }
}

export function asRefusal(error: unknown): Refusal {
  return error instanceof Refusal
    ? error
    : new Refusal(0, "the collector's reply could not be read");
}

async function causeOf(response: Response): Promise<string> {
  const body = (await response.json().catch(() => null)) as { error?: unknown } | null;
  return typeof body?.error === "string" ? body.error : `the reply was HTTP ${response.status}`;
}

interface Options {
  method?: "POST";
  signal?: AbortSignal;
  token?: string;
}

async function send(name: string, query: Query, options: Options): Promise<Response> {
  const { token = recall("token"), ...init } = options;
  const headers = {
    "X-Requested-With": "stackshift",
    ...(token && { Authorization: `Bearer ${token}` }),
  };
  const response = await fetch(ROOT + address(`api/v1/${name}`, query), { ...init, headers }).catch(
    () => {
      throw new Refusal(0, "the collector cannot be reached");
    },
  );
  if (!response.ok) throw new Refusal(response.status, await causeOf(response));
  return response;
}

export async function ask<Name extends keyof Answers>(
  name: Name,
  query: Query,
  options: Options = {},
): Promise<Answers[Name]> {
  return (await (await send(name, query, options)).json()) as Answers[Name];
}

/** A plain link could not carry the token. */
export async function download(name: string, query: Query, fileName: string): Promise<void> {
  const bytes = await (await send(name, query, {})).blob();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.download = fileName;
  link.click();
  setTimeout(() => {
    URL.revokeObjectURL(link.href);
  }, 60_000);
}
