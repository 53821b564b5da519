import "@xyflow/react/dist/style.css";
import "./styles/layout.css";
import "./styles/canvas.css";
import "./styles/panel.css";
import { ReactFlowProvider } from "@xyflow/react";
import { createRoot } from "react-dom/client";
import { get } from "../api";
import { Editor } from "./Editor";
import { Failure } from "./Failure";
import { workflowRoute } from "./requests";
import { unsavedDraft } from "./state/useDraft";
import type { FilterInfo, NodeType, Workflow } from "./types";

const root = createRoot(document.getElementById("editor") as HTMLElement);
try {
  const [workflow, types, filters] = await Promise.all([
    get<Workflow>(workflowRoute, {}),
    get<{ results: NodeType[] }>("node-types/", {}),
    get<FilterInfo[]>("filters/", {}),
  ]);
  root.render(
    <ReactFlowProvider>
      <Editor opened={workflow} {...unsavedDraft(workflow)} catalogue={{ nodeTypes: types.results, filters }} />
    </ReactFlowProvider>,
  );
} catch (error) {
  root.render(<Failure lead="The editor could not be opened." error={error as Error} />);
}
