import type { Usage } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Card } from "../../ui/Card";
import { useRun } from "../context";
import { tokensOf } from "./measures";

export function RoleTable() {
  const { t, say } = useLocale();
  const { run } = useRun();
  const roles = run.roles.filter((role) => role.episodes > 0);
  if (roles.length === 0) return null;
  const words = t.charts;
  return (
    <Card flush title={words.totals}>
      <div className="scroller" tabIndex={0}>
        <table className="table">
          <thead>
            <tr>
              {[words.role, words.cost, words.episodes, words.input, words.output].map((heading) => (
                <th key={heading} scope="col">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {roles.map(({ role, name, episodes, usage }) => (
              <Row key={role} name={say(name)} episodes={episodes} usage={usage} />
            ))}
          </tbody>
          <tfoot>
            <Row
              name={words.total}
              episodes={roles.reduce((sum, role) => sum + role.episodes, 0)}
              usage={run.usage}
            />
          </tfoot>
        </table>
      </div>
    </Card>
  );
}

function Row({ name, episodes, usage }: { name: string; episodes: number; usage: Usage }) {
  const { f } = useLocale();
  // No episode runs on no tokens: none were reported.
  const tokens = (count: number) => (tokensOf(usage) > 0 ? f.count(count) : "–");
  return (
    <tr>
      <th scope="row">{name}</th>
      <td>{f.cost(usage)}</td>
      <td>{episodes}</td>
      <td>{tokens(usage.input_tokens)}</td>
      <td>{tokens(usage.output_tokens)}</td>
    </tr>
  );
}
