import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { ask, asRefusal, Refusal } from "../api/client";
import { useTitle } from "../navigation";
import { Failure } from "../parts/loaded";
import { remember } from "../storage";

export function SignIn({ onDone }: { onDone: () => void }): VNode {
  const field = useRef<HTMLInputElement>(null);
  const stays = useRef<HTMLInputElement>(null);
  const [error, setError] = useState<Refusal | null>(null);

  useTitle("Sign in");
  useLayoutEffect(() => field.current?.focus(), []);

  const submit = async (): Promise<void> => {
    const token = field.current?.value.trim() ?? "";
    try {
      if (!/^[!-~]+$/.test(token)) throw new Refusal(400, "a token is one word of ASCII");
      await ask("services", {}, { token });
      remember("token", token, stays.current?.checked ? "device" : "tab");
      onDone();
    } catch (cause) {
      setError(new Refusal(400, asRefusal(cause).message));
    }
  };
  return (
    <form
      class="card narrow"
      onSubmit={(event) => {
        event.preventDefault();
        void submit();
      }}
    >
      <h1>Sign in</h1>
      <p class="note">
        A read token shows everything. An on-call or admin token can also acknowledge and mute.
      </p>
      <label class="field">
        Token
        <input ref={field} type="password" autocomplete="current-password" required />
      </label>
      <label class="check">
        <input ref={stays} type="checkbox" /> Stay signed in on this device
      </label>
      {error && <Failure error={error} />}
      <button type="submit" class="primary">
        Sign in
      </button>
    </form>
  );
}
