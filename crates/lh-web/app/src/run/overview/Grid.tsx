import { useState } from "react";

import type { GridRow } from "../../api/generated";
import { useAll } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { useSize } from "../../lib/hooks";
import { links } from "../../shell/route";
import { Card } from "../../ui/Card";
import { Dialog } from "../../ui/Dialog";
import { Failure } from "../../ui/Failure";
import { Loading } from "../../ui/Placeholder";
import { Prose } from "../../ui/Prose";
import { useFirst } from "../../ui/useFirst";
import { useRun } from "../context";
import { EvidenceView } from "../EvidenceView";
import { GridCell, GridLegend, type Picked } from "./GridCell";

/** The width of a round, in pixels. */
const COLUMN = 30;
/** The requirements' names keep this share of the width, and never take more than these pixels. */
const NAMES = { share: 0.34, most: 400 };

/** When each requirement, each of the user's checks and each suite turned green, failed or regressed. */
export function Grid() {
  const { t } = useLocale();
  const { run, path } = useRun();
  const { data, error } = useAll<GridRow>(path("grid"));
  const [rows, more] = useFirst(data ?? [], 50);
  const [frame, { width }] = useSize<HTMLDivElement>();
  const [picked, setPicked] = useState<Picked | null>(null);
  // Null follows the latest round.
  const [until, setUntil] = useState<number | null>(null);

  const count = Math.min(run.rounds_run, Math.max(1, Math.floor((width * (1 - NAMES.share)) / COLUMN)));
  const last = Math.max(count, until ?? run.rounds_run);
  const rounds = Array.from({ length: count }, (_, column) => last - count + 1 + column);
  const slide = (to: number) => setUntil(to === run.rounds_run ? null : to);
  const slider = count < run.rounds_run && (
    <input
      type="range"
      aria-label={t.grid.window}
      aria-valuetext={`${last - count + 1}–${last}`}
      min={count}
      max={run.rounds_run}
      value={last}
      onChange={(event) => slide(event.target.valueAsNumber)}
    />
  );

  return (
    <Card title={t.grid.title} aside={slider}>
      <div ref={frame}>
        {!data && (error ? <Failure error={error} /> : <Loading />)}
        {data && (
          <table className="grid" style={{ maxWidth: NAMES.most + count * COLUMN }}>
            <thead>
              <tr>
                <th scope="col">
                  <span className="unseen">{t.grid.requirement}</span>
                </th>
                {rounds.map((round) => (
                  <th key={round} scope="col" style={{ width: COLUMN }}>
                    <a href={links.round(run.id, round)} aria-label={t.common.round(round)}>
                      {round}
                    </a>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((row) => (
                <tr key={row.id}>
                  <th scope="row" className="one-line" title={row.text}>
                    <span className="tag">{row.id}</span>{" "}
                    {row.is_check ? <code>{row.text}</code> : <Prose text={row.text} />}
                  </th>
                  {rounds.map((round) => (
                    <td key={round}>
                      <GridCell row={row} round={round} onPick={setPicked} />
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        )}
        {more}
      </div>
      <GridLegend rows={rows} />
      {picked && (
        <Dialog title={picked.title} onClose={() => setPicked(null)}>
          <p>
            <Prose text={picked.requirement} />
          </p>
          {picked.evidence.map((id) => (
            <EvidenceView key={id} id={id} />
          ))}
        </Dialog>
      )}
    </Card>
  );
}
