import { useLayoutEffect, useState } from "preact/hooks";
import type { Host } from "../../client/host";
import { type Choice, loadDraft, saveDraft } from "../../client/runs/drafts";

export interface Form extends Choice {
  host?: Host;
  task: string;
}

/** What has been entered for a new run. The tab keeps it with the chosen host's drafts, so it outlasts a reload. */
export function useForm(hosts: Host[]): [Form, (change: Partial<Form>) => void] {
  const [form, setForm] = useState(() => load(hosts));
  useLayoutEffect(() => {
    const { host: chosen, task, ...choice } = form;
    for (const host of hosts) {
      const own = host === chosen ? { text: task, choice } : { text: "", choice: undefined };
      saveDraft(host, "new", { ...loadDraft(host, "new"), ...own });
    }
  }, [form]);
  return [form, (change) => setForm((earlier) => ({ ...earlier, ...change }))];
}

function load(hosts: Host[]): Form {
  for (const host of hosts) {
    const { text, choice } = loadDraft(host, "new");
    if (choice) return { ...choice, host, task: text };
  }
  return { project: "", agent: "", model: "", worktree: false, task: "" };
}
