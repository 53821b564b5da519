import { labelFor, withLabels } from "../labels";
import { send } from "../requests";
import { useAnswer } from "../state/useAnswer";
import type { PostOutline, WorkflowNode } from "../types";

interface ListPreview {
  query: string;
  description: string;
  matches: number;
  matches_exact: boolean;
  count: number;
  count_exact: boolean;
  posts: PostOutline[];
  estimated_bytes: number;
  cap_bytes: number;
  // Null where it has not been checked.
  restricted: string[] | null;
  left_out: string[];
}

interface Answer {
  list?: ListPreview;
  next_runs?: string[];
  error?: string;
}

const size = (bytes: number) =>
  bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;

const figure = (count: number, isExact: boolean) => count.toLocaleString("en") + (isExact ? "" : "+");

const isWhole = (list: ListPreview) => list.matches_exact && list.count_exact && list.restricted !== null;

function Restricted({ names, hasFailed }: { names: string[] | null; hasFailed: boolean }) {
  if (names === null && hasFailed) {
    return <p className="problem warning">This could not be checked for restricted content, and may hold some.</p>;
  }
  if (names === null) return <p className="muted">Checking for restricted content…</p>;
  if (names.length === 0) return <p className="muted">Nothing in it is restricted.</p>;
  return (
    <p className="problem warning">
      This includes restricted content: {names.join(", ")}. To post the result openly, set the actor to anonymous.
    </p>
  );
}

function List({ list, isCurrent, failure }: { list: ListPreview; isCurrent: boolean; failure?: string }) {
  const isOverCap = list.estimated_bytes > list.cap_bytes;
  if (list.matches === 0 && !list.matches_exact) {
    return (
      <>
        <h3>{failure ? "No preview" : "Searching…"}</h3>
        <pre data-query>{list.query || "(every post)"}</pre>
        <p className="help">{list.description}</p>
        {failure && <p className="problem warning">{failure}</p>}
      </>
    );
  }
  return (
    <>
      <h3>
        <span data-matches>{figure(list.matches, list.matches_exact)}</span>{" "}
        {list.matches === 1 && list.matches_exact ? "post matches" : "posts match"}
      </h3>
      <pre data-query>{list.query || "(every post)"}</pre>
      <p className="help">{list.description}</p>
      <p>
        The list gives {isOverCap && list.count_exact && "fewer than "}
        {figure(list.count, list.count_exact)}: {list.count_exact ? "about" : "upwards of"} {size(list.estimated_bytes)}{" "}
        of its {size(list.cap_bytes)} cap.
      </p>
      <meter
        aria-label="Size against the cap"
        max={list.cap_bytes}
        high={list.cap_bytes * 0.9}
        value={list.estimated_bytes}
      />
      {failure && <p className="problem warning">The totals are missing. {failure}</p>}
      {/* An earlier list's warning may stay for the moment, but not its all-clear. */}
      <Restricted names={isCurrent || list.restricted?.length ? list.restricted : null} hasFailed={Boolean(failure)} />
      {list.left_out.length > 0 && (
        <p className="notice">Left out here, as they hold expressions: {list.left_out.map(labelFor).join(", ")}.</p>
      )}
      {list.posts.map((post) => (
        <article key={post.id}>
          <strong>{post.topic_title}</strong>
          <p className="help">
            {post.username ?? "No author"}: {post.excerpt.replace(/^(.{80}\S*)\s.*/, "$1…")}
          </p>
        </article>
      ))}
    </>
  );
}

function NextRuns({ times, timeZone }: { times: string[]; timeZone: string }) {
  const format = new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeStyle: "short", timeZone });
  return (
    <>
      <h3>Next five runs</h3>
      <ol>
        {times.map((time) => (
          <li key={time}>{format.format(new Date(time))}</li>
        ))}
      </ol>
    </>
  );
}

export function Preview({ node, timezone }: { node: WorkflowNode; timezone: string }) {
  const body = { node: { name: node.name, type: node.type, parameters: node.parameters }, timezone };
  const key = JSON.stringify(body);
  const ask = (quick: boolean) => send<Answer>("POST", "workflows/preview/", { ...body, quick });
  const { answer, error, isCurrent } = useAnswer(key, () => ask(true));
  const lacksTotals = isCurrent && answer?.list !== undefined && !isWhole(answer.list);
  const rest = useAnswer(lacksTotals ? key : null, () => ask(false), 0);
  const hasRest = lacksTotals && rest.isCurrent;
  const list = (hasRest && rest.answer?.list) || answer?.list;
  const failure = hasRest ? (rest.error ?? rest.answer?.error) : undefined;
  return (
    <section className="preview stack tight" aria-label="Preview" aria-busy={!isCurrent || (lacksTotals && !hasRest)}>
      {list && <List list={list} isCurrent={isCurrent} failure={failure} />}
      {answer?.next_runs && isCurrent && <NextRuns times={answer.next_runs} timeZone={timezone} />}
      {(error ?? answer?.error) && <p className="muted">No preview yet. {error ?? withLabels(answer?.error ?? "")}</p>}
    </section>
  );
}
