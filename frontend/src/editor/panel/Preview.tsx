import { send } from "../requests";
import { useAnswer } from "../state/useAnswer";
import type { WorkflowNode } from "../types";

interface ListPreview {
  query: string;
  description: string;
  matches: number;
  count: number;
  posts: { id: number; topic_title: string; username: string | null; excerpt: string }[];
  estimated_bytes: number;
  cap_bytes: number;
  restricted: string[];
  left_out: string[];
}

interface Answer {
  list?: ListPreview;
  next_runs?: string[];
  error?: string;
}

const size = (bytes: number) =>
  bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;

function List({ list }: { list: ListPreview }) {
  const isOverCap = list.estimated_bytes > list.cap_bytes;
  return (
    <>
      <h3>
        <span data-matches>{list.matches.toLocaleString("en")}</span>{" "}
        {list.matches === 1 ? "post matches" : "posts match"}
      </h3>
      <pre data-query>{list.query || "(every post)"}</pre>
      <p className="help">{list.description}</p>
      <p>
        The list gives {isOverCap && "fewer than "}
        {list.count.toLocaleString("en")}: about {size(list.estimated_bytes)} of its {size(list.cap_bytes)} cap.
      </p>
      <meter
        aria-label="Size against the cap"
        max={list.cap_bytes}
        high={list.cap_bytes * 0.9}
        value={list.estimated_bytes}
      />
      {list.restricted.length > 0 && (
        <p className="problem warning">
          This includes restricted content: {list.restricted.join(", ")}. To post the result openly, set the actor to
          anonymous.
        </p>
      )}
      {list.left_out.length > 0 && (
        <p className="notice">Left out here, as they hold expressions: {list.left_out.join(", ")}.</p>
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
  const { answer, error, isCurrent } = useAnswer(JSON.stringify(body), () =>
    send<Answer>("POST", "workflows/preview/", body),
  );
  return (
    <section className="preview stack tight" aria-label="Preview" aria-busy={!isCurrent}>
      {answer?.list && <List list={answer.list} />}
      {answer?.next_runs && isCurrent && <NextRuns times={answer.next_runs} timeZone={timezone} />}
      {(error ?? answer?.error) && <p className="muted">No preview yet. {error ?? answer?.error}</p>}
    </section>
  );
}
