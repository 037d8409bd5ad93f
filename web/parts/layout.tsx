/** The blocks that views are made of. */
import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";

import type { Time } from "../api/types";
import { age, moment, secondsOf } from "../format";
import { usePlace } from "../navigation";

interface CardProps {
  title: ComponentChildren;
  note?: ComponentChildren;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, note, tools, children }: CardProps): VNode {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="card-head">
        <div>
          <h2 id={id}>{title}</h2>
          {note && <p class="note">{note}</p>}
        </div>
        {tools && <div class="tools">{tools}</div>}
      </div>
      {children}
    </section>
  );
}

interface FigureProps {
  label: string;
  note?: ComponentChildren;
  tone?: Tone;
  children: ComponentChildren;
}

/** One of the headline numbers in a <dl class="figures">. */
export function Figure({ label, note, tone, children }: FigureProps): VNode {
  return (
    <div class="figure">
      <dt>{label}</dt>
      <dd class={`value ${tone ?? ""}`}>{children}</dd>
      {note && <dd class="note">{note}</dd>}
    </div>
  );
}

export type Tone = "worse" | "better" | "plain";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** It repeats a number beside it, so screen readers pass over it. */
export function Bar({ share, tone = "plain" }: { share: number; tone?: Tone }): VNode {
  return (
    <span class={`bar ${tone}`} aria-hidden="true">
      <span style={{ width: `${100 * Math.min(Math.abs(share), 1)}%` }} />
    </span>
  );
}

export function Moment({ time }: { time: Time }): VNode {
  return (
    <time dateTime={time} title={time}>
      {moment(secondsOf(time))}
    </time>
  );
}

/** A report is read later, so there an age becomes a date. */
export function Age({ time }: { time: Time }): VNode {
  if (!usePlace().go) return <Moment time={time} />;
  return (
    <time dateTime={time} title={moment(secondsOf(time))}>
      {age(time)}
    </time>
  );
}

/** Text in which commands stand between backticks. */
export function Prose({ text }: { text: string }): VNode {
  return <>{text.split("`").map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</>;
}
