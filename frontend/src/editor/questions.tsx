// What the editor asks before it publishes or runs.
import type { Question } from "./Dialog";
import type { PostOutline, Workflow } from "./types";

const heldRuns = (count: number) => (count === 1 ? "1 run is held" : `${count.toLocaleString("en")} runs are held`);

export const whetherToResume = ({ queued_runs }: Workflow): Question<"keep" | "resume"> => ({
  title: "This workflow is paused",
  body: (
    <p>
      If it is resumed, its triggers start runs again.
      {queued_runs > 0 && ` ${heldRuns(queued_runs)}, and would go ahead as before your changes.`}
    </p>
  ),
  choices: { resume: "Publish and resume", keep: "Publish and keep paused" },
});

export const whetherToRelease = (count: number): Question<"resume"> => ({
  title: heldRuns(count),
  body: <p>Resuming lets the held runs go ahead. To cancel them first, open History.</p>,
  choices: { resume: "Resume and run" },
});

export const whichVersion = ({ version, state }: Workflow): Question<"published" | "draft"> => ({
  title: "Your changes are not published",
  body: (
    <p>
      Version {version} is the published one, and lacks changes that you see here.
      {state === "paused" && " Either way, the workflow stays paused."}
    </p>
  ),
  choices: { published: `Run version ${version}`, draft: "Publish and run" },
});

export const whetherToTake = (post: PostOutline): Question<"run"> => ({
  title: "Run on an existing post?",
  body: (
    <>
      <p>No new post starts this run, so it takes the first that matches. Whatever it replies or sends is real.</p>
      <blockquote className="notice">
        <strong>{post.topic_title}</strong>
        <p>
          {post.username ?? "No author"}: {post.excerpt}
        </p>
      </blockquote>
    </>
  ),
  choices: { run: "Run on this post" },
});
