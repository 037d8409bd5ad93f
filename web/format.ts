/** Numbers and times as the page writes them. Times are in the reader's zone, and say so. */
import type { Time } from "./api/types";

const LOCALE = "en-GB";
const UNKNOWN = "–";
const MINUS = "−";

type Amount = number | null | undefined;

/** Three digits from 10 up, and two below, so that 0.0052 is not written as zero. */
export function amount(value: Amount): string {
  if (typeof value !== "number" || !Number.isFinite(value)) return UNKNOWN;
  const size = Math.abs(value);
  const decimals =
    size >= 99.95 || !size
      ? 0
      : Math.min(Math.max(1, 1 - Math.floor(Math.log10(Number(size.toPrecision(2))))), 6);
  const rounded = Number(size.toFixed(decimals));
  return (
    (value < 0 && rounded ? MINUS : "") +
    rounded.toLocaleString(LOCALE, {
      minimumFractionDigits: rounded && decimals,
      maximumFractionDigits: decimals,
    })
  );
}

export function signed(value: Amount): string {
  return (value && value > 0 && amount(value) !== "0" ? "+" : "") + amount(value);
}

export function percent(share: Amount): string {
  return typeof share === "number" ? `${amount(100 * share)}%` : UNKNOWN;
}

/** For a rollout or a confidence. Rounded down, so that "100%" and "50%" are never claimed early. */
export function wholePercent(share: number): string {
  return share > 0 && share < 0.01 ? "<1%" : `${Math.floor(100 * share + 1e-9)}%`;
}

/** A change of share, in percentage points. */
export function points(change: Amount): string {
  return typeof change === "number" ? signed(100 * change) : UNKNOWN;
}

export function count(number: number, noun: string, plural = `${noun}s`): string {
  return `${number.toLocaleString(LOCALE)} ${number === 1 ? noun : plural}`;
}

export function money(value: number, currency: string): string {
  const digits = Math.abs(value) < 10 ? 2 : 0;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return /^[A-Z]{3}$/.test(currency)
    ? Math.abs(value).toLocaleString("en-US", { ...options, style: "currency", currency })
    : `${Math.abs(value).toLocaleString("en-US", options)} ${currency}`;
}

/** Unix seconds. */
export function secondsOf(time: Time): number {
  return Date.parse(time) / 1000;
}

export function timeOf(seconds: number): Time {
  return new Date(1000 * Math.round(seconds)).toISOString().replace(".000", "");
}

export function moment(seconds: number, { hasSeconds = false } = {}): string {
  const date = new Date(1000 * seconds);
  return date.toLocaleString(LOCALE, {
    year: date.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    second: hasSeconds ? "2-digit" : undefined,
    timeZoneName: "short",
  });
}

/** A label of a time axis whose ticks are `spacing` seconds apart. */
export function tick(seconds: number, spacing: number): string {
  const date = new Date(1000 * seconds);
  if (spacing >= 86400 || (spacing >= 60 && !date.getHours() && !date.getMinutes())) {
    return date.toLocaleDateString(LOCALE, { month: "short", day: "numeric" });
  }
  return date.toLocaleTimeString(LOCALE, { timeStyle: spacing < 60 ? "medium" : "short" });
}

export function duration(seconds: number): string {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} min`;
  return seconds < 2 * 86400
    ? `${Math.round(seconds / 3600)} h`
    : `${Math.round(seconds / 86400)} days`;
}

export function age(time: Time, now = Date.now() / 1000): string {
  const seconds = now - secondsOf(time);
  if (Math.abs(seconds) < 60) return "just now";
  return seconds > 0 ? `${duration(seconds)} ago` : `in ${duration(-seconds)}`;
}

/** The collector's messages are written to follow a colon. */
export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

/** One word of a shell command, so that pasting a name never runs it. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A release that is named by a commit or a build id is known by its first digits. */
export function releaseName(name: string): string {
  return /^[0-9a-f]{32,}$/.test(name) ? name.slice(0, 10) : name;
}

export function fileName(path: string | null | undefined): string {
  return path?.split("/").at(-1) ?? "";
}
