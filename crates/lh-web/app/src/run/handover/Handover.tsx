import type { Handover as View } from "../../api/generated";
import { useGet } from "../../api/hooks";
import { Failure } from "../../ui/Failure";
import { useRun } from "../context";
import { PullRequestCard } from "./PullRequestCard";
import { ReviewList } from "./ReviewList";

/** A service can end while the journal stays as it is. */
const LOOK_AGAIN = 15_000;

/** What a run that no process has leaves for the user. */
export function Handover() {
  const { run, path } = useRun();
  const { data, error, mutate } = useGet<View>(path(`handover?seq=${run.seq}`), {
    refreshInterval: LOOK_AGAIN,
  });
  if (!data) return <Failure error={error} />;
  return (
    <>
      {data.review.length > 0 && <ReviewList remarks={data.review} />}
      {data.pull_request && <PullRequestCard request={data.pull_request} onMade={() => mutate()} />}
    </>
  );
}
