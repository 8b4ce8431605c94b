import { CheckCheck } from "lucide-react";
import type { ReactNode } from "react";

import type { Moment } from "../../api/generated";
import { episodesInFlight } from "../../api/useLiveRun";
import { useLocale } from "../../i18n";
import { LookIcon } from "../../ui/Badge";
import { Disclosure } from "../../ui/Disclosure";
import { Output } from "../../ui/Output";
import { PathList } from "../../ui/PathList";
import { Prose } from "../../ui/Prose";
import type { Look } from "../../ui/tone";
import { useFirst } from "../../ui/useFirst";
import { EpisodeView } from "../activity/EpisodeView";
import { LiveFeed } from "../activity/LiveFeed";
import { Command } from "../Command";
import { useRun } from "../context";
import { EvidenceOutput } from "../EvidenceView";
import { momentLook, statusLooks } from "../looks";

type Group = [Moment, ...Moment[]];

/** Every verified requirement is checked again in each round, so passes in a row share a line. */
function grouped(moments: Moment[]): Group[] {
  const groups: Group[] = [];
  for (const moment of moments) {
    const last = groups.at(-1);
    if (last?.[0].kind === "green" && moment.kind === "green") last.push(moment);
    else groups.push([moment]);
  }
  return groups;
}

/** What happened, in order and in the server's words. */
export function Timeline({ moments }: { moments: Moment[] }) {
  const [groups, more] = useFirst(grouped(moments), 200);
  return (
    <>
      <ol className="plain timeline">
        {groups.map((group, index) =>
          group.length > 1 ? <Passes key={index} group={group} /> : <Told key={index} moment={group[0]} />,
        )}
      </ol>
      {more}
    </>
  );
}

function Passes({ group }: { group: Group }) {
  const { t } = useLocale();
  return (
    <Line
      at={group[0].at}
      look={{ tone: group[0].tone, icon: CheckCheck }}
      line={<span className="moment-title">{t.rounds.passes(group.length)}</span>}
      opens={
        <ol className="plain timeline">
          {group.map((moment, index) => (
            <Told key={index} moment={moment} />
          ))}
        </ol>
      }
    />
  );
}

function Told({ moment }: { moment: Moment }) {
  const { t, say } = useLocale();
  const { run, working } = useRun();
  const { episode, check, details, quote, output, command } = moment;
  const live = working && episode !== null && episodesInFlight(run).includes(episode.id);
  const label = say(moment.label);
  const line = (
    <>
      {label && <span className="moment-title">{t.common.leadIn(label)}</span>}
      <span className="verbatim">
        <Prose text={say(moment.text)} />
      </span>{" "}
      <span className="muted small">{say(moment.aside)}</span>
    </>
  );
  let opens: ReactNode = output && <Output text={output} />;
  if (check !== null) opens = <EvidenceOutput id={check} />;
  if (episode) opens = live ? <LiveFeed episode={episode.id} /> : <EpisodeView episode={episode} />;
  return (
    <Line at={moment.at} look={live ? statusLooks.running : momentLook(moment)} {...{ line, opens, live }}>
      {(details.length > 0 || quote) && (
        <div className="muted moment-text">
          {details.map(({ text, names, more }, index) => (
            <div key={index}>
              <Prose text={say(text)} />
              {names.length > 0 && <PathList paths={names} />}
              {more > 0 && t.common.andMore(more)}
            </div>
          ))}
          {command && <Command text={command} />}
          <p className="verbatim">
            <Prose text={quote} />
          </p>
        </div>
      )}
    </Line>
  );
}

interface LineProps {
  at: number;
  look: Look;
  line: ReactNode;
  /** What a click on the line shows. */
  opens: ReactNode;
  live?: boolean;
  children?: ReactNode;
}

function Line({ at, look, line, opens, live, children }: LineProps) {
  const { f } = useLocale();
  return (
    <li>
      <span className="moment-mark">
        <LookIcon look={look} />
      </span>
      <div className="grow">
        {opens ? (
          <Disclosure summary={<span className="grow">{line}</span>} startOpen={live}>
            {opens}
          </Disclosure>
        ) : (
          <p className="moment-line">{line}</p>
        )}
        {children}
      </div>
      <time className="muted small numeric wide-only" title={f.date(at)}>
        {f.clock(at)}
      </time>
    </li>
  );
}
