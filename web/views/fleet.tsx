/** Services by GCPU, the hosts that report, and how good their stacks are. */
import type { VNode } from "preact";

import { address } from "../address";
import type { FleetStatus, Service } from "../api/types";
import { type Answer, useAnswer } from "../api/use_answer";
import { amount, count, percent, releaseName, sentence } from "../format";
import { Link, usePlace, useTitle } from "../navigation";
import { Search, useFirst } from "../parts/controls";
import { Age, Badge, Bar, Card, Figure, Prose } from "../parts/layout";
import { Empty, Loaded } from "../parts/loaded";
import { Welcome } from "./welcome";

const STATUS_LIMIT = 1000;
const FIRST_ROWS = 25;
const SHOWN_NAMES = 6;

const complement = (share: number | null | undefined): string =>
  percent(typeof share === "number" ? 1 - share : null);

function Figures({
  services,
  status,
}: {
  services: readonly Service[];
  status: FleetStatus | undefined;
}): VNode {
  const cores = services.reduce((sum, service) => sum + service.cores, 0);
  return (
    <dl class="figures">
      <Figure label="CPU in use" note={count(services.length, "service")}>
        {amount(cores)} <small>cores</small>
      </Figure>
      <Figure
        label="Hosts reporting"
        note={status && `${status.hosts.silent} silent`}
        tone={status?.hosts.silent ? "worse" : "plain"}
      >
        {status?.hosts.reporting.toLocaleString("en-GB") ?? "–"}
      </Figure>
      <Figure label="Whole stacks" note="reach their root">
        {complement(status?.stacks.truncated_share)}
      </Figure>
      <Figure label="Named stacks" note="name every frame">
        {complement(status?.stacks.unnamed_share)}
      </Figure>
    </dl>
  );
}

function Problems({ problems }: Pick<FleetStatus, "problems">): VNode | null {
  if (!problems.length) return null;
  return (
    <Card title="Needs attention">
      <ul class="problems">
        {problems.map(({ kind, summary, names, count: all, fix }) => (
          <li key={kind}>
            <h3>{sentence(summary)}</h3>
            <p class="names">
              {names.slice(0, SHOWN_NAMES).map((name) => (
                <Badge key={name} tone="plain">
                  <bdi>{name}</bdi>
                </Badge>
              ))}
              {names.length > SHOWN_NAMES && <span class="note">and {all - SHOWN_NAMES} more</span>}
            </p>
            <p class="note">
              <Prose text={sentence(fix)} />
            </p>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Services({
  services,
  status,
}: {
  services: readonly Service[];
  status: FleetStatus | undefined;
}): VNode {
  const [shown, more] = useFirst(services, FIRST_ROWS);
  if (!shown.length) return <Empty>No service has that in its name.</Empty>;
  return (
    <>
      <table>
        <thead>
          <tr>
            <th>Service</th>
            <th>GCPU</th>
            <th>Cores</th>
            <th class="wide">Hosts</th>
            <th class="wide">Whole</th>
            <th class="wide">Named</th>
            <th class="wide">Last seen</th>
          </tr>
        </thead>
        <tbody>
          {shown.map(({ service, gcpu, cores, hosts, last_seen: lastSeen }) => {
            const own = status?.services.find((each) => each.service === service);
            return (
              <tr key={service}>
                <td>
                  <Link to={address("service", { service })}>
                    <bdi>{service}</bdi>
                  </Link>{" "}
                  <bdi class="note">{releaseName(own?.release ?? "")}</bdi>{" "}
                  {own?.problems.map((kind) => (
                    <Badge key={kind} tone="plain">
                      {kind.replaceAll("_", " ")}
                    </Badge>
                  ))}
                  <Bar share={gcpu} />
                </td>
                <td>
                  <b>{percent(gcpu)}</b>
                </td>
                <td>{amount(cores)}</td>
                <td class="wide">{Math.round(hosts).toLocaleString("en-GB")}</td>
                <td class="wide">{complement(own?.truncated_share)}</td>
                <td class="wide">{complement(own?.unnamed_share)}</td>
                <td class="wide">
                  <Age time={lastSeen} />
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
    </>
  );
}

function Hosts({ hosts }: Pick<FleetStatus, "hosts">): VNode {
  const [shown, more] = useFirst(hosts.items, FIRST_ROWS / 5);
  const unlisted = hosts.reporting + hosts.silent - hosts.items.length;
  if (!shown.length) return <Empty>No host has reported lately.</Empty>;
  return (
    <>
      <table>
        <thead>
          <tr>
            <th>Host</th>
            <th>Last seen</th>
            <th class="wide">Samples lost</th>
          </tr>
        </thead>
        <tbody>
          {shown.map(({ host, state, last_seen: lastSeen, lost_share: lost }) => (
            <tr key={host}>
              <td>
                <bdi>{host}</bdi> {state === "silent" && <Badge tone="worse">Silent</Badge>}
              </td>
              <td>
                <Age time={lastSeen} />
              </td>
              <td class="wide">{percent(lost)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {more ??
        (unlisted > 0 && (
          <p class="note">
            And {unlisted} more, which <code>stackshift status --limit 0 --json</code> lists.
          </p>
        ))}
    </>
  );
}

function Fleet({
  services,
  status,
}: {
  services: readonly Service[];
  status: Answer<FleetStatus>;
}): VNode {
  const { query, change } = usePlace();
  const wanted = query.q?.trim().toLowerCase() ?? "";
  const search = (
    <Search
      label="Find a service"
      value={query.q ?? ""}
      onChange={(q) => change({ q }, "replace")}
    />
  );
  return (
    <>
      <div>
        <h1>Fleet</h1>
        <p class="note">In the last hour that has samples</p>
      </div>
      <Figures services={services} status={status.value} />
      <Card title="Services" note="GCPU is a service's part of all sampled CPU" tools={search}>
        <Services
          services={services.filter(({ service }) => service.toLowerCase().includes(wanted))}
          status={status.value}
        />
      </Card>
      <div class="columns">
        <Problems problems={status.value?.problems ?? []} />
        <Card title="Hosts" note="The silent ones first">
          <Loaded answer={status}>{({ hosts }) => <Hosts hosts={hosts} />}</Loaded>
        </Card>
      </div>
    </>
  );
}

export function FleetView(): VNode {
  const services = useAnswer("services", {}, { isLive: true });
  const status = useAnswer("status", { limit: STATUS_LIMIT }, { isLive: true });

  useTitle("Fleet");
  return (
    <Loaded answer={services}>
      {(value) => (value.length ? <Fleet services={value} status={status} /> : <Welcome />)}
    </Loaded>
  );
}
