import type { JSX } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import type { Host } from "../../client/host";
import { Starts, startedRun } from "../../client/runs/starts";
import { Alert } from "../../components/Alert";
import { Heading } from "../../components/Heading";
import { Hero } from "../../components/Hero";
import { Icon } from "../../components/Icon";
import { ListPlaceholder } from "../../components/ListPlaceholder";
import { StaleWarning } from "../../components/StaleWarning";
import { returnTo } from "../../router";
import { answerTooLong } from "../../text/too-long";
import { Fields, type Offer } from "./Fields";
import { lacksStart, noProject, problemOf } from "./text";
import { type Form, useForm } from "./use-form";

/** Starts a run in an opened project, and then goes to its page. */
export function NewRun({ hosts }: { hosts: Host[] }): JSX.Element {
  const all = hosts.map(Starts.of);
  const offers = all.flatMap((starts) => (starts.listed?.projects ?? []).map((project) => ({ starts, project })));
  const [entered, change] = useForm(hosts);
  const offer = chosenOffer(offers, entered);
  const formId = useId();

  const started = all.find((starts) => startedRun(starts.stateOf("new")));
  useEffect(() => {
    const id = startedRun(started?.stateOf("new"));
    if (!started || !id) return;
    started.forget("new");
    // Without the task, this screen was left before the run began, and is now opened for another.
    if (entered.task) returnTo("run", { host: started.host.id, id });
  }, [started]);

  const form = offer && fitted(entered, offer);
  const mayStart = offer?.starts.host.may("start", offer.project.fleet);
  const isBusy = all.some((starts) => starts.isBusy("new"));
  const task = entered.task.trim();
  const tooLong = answerTooLong(task);
  const isReady = offer?.starts.isCurrent && mayStart && task !== "" && !tooLong && !isBusy;
  const problem = offer && problemOf(offer.starts, "new");
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    if (problem) main.current?.scrollTo({ top: main.current.scrollHeight });
  }, [problem]);
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!isReady || !form) return;
    const { project, agent, worktree } = form;
    void offer.starts.start("new", { kind: "new", project, agent, model: form.model.trim() || null, worktree }, task);
  };

  return (
    <div class="screen">
      <header class="bar run-bar">
        <button type="button" class="plain" aria-label="Back" onClick={() => returnTo("runs")}>
          <Icon name="back" />
        </button>
        <Heading class="brand">New run</Heading>
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: Safari scrolls by keyboard only what has the focus. */}
      <main class="page new-run" ref={main} tabIndex={0}>
        <form id={formId} class="stack grow" onSubmit={submit}>
          <StaleWarning hosts={hosts} />
          {offer && !mayStart && <Alert>{lacksStart(offer.starts.host, "start runs")}</Alert>}
          {offer && form ? (
            <Fields {...{ offers, offer, form, isBusy }} onChange={(part) => change({ ...form, ...part })} />
          ) : (
            <NoProjects all={all} />
          )}
          <Alert>{tooLong ?? problem}</Alert>
        </form>
      </main>
      {offer && (
        <footer class="dock">
          <button type="submit" form={formId} class="primary" disabled={!isReady}>
            {isBusy ? "Starting…" : "Start"}
          </button>
        </footer>
      )}
    </div>
  );
}

function NoProjects({ all }: { all: Starts[] }): JSX.Element {
  const answered = all.filter((starts) => starts.isCurrent).map(({ host }) => host);
  if (answered.length === 0) return <ListPlaceholder hosts={all.map(({ host }) => host)} what="the list of projects" />;
  return <Hero icon="laptop" title="No project is open" advice={noProject(answered)} />;
}

/** The project that was chosen, or else the first in which this phone may start a run. */
function chosenOffer(offers: Offer[], form: Form): Offer | undefined {
  const chosen = offers.find(({ starts, project }) => starts.host === form.host && project.id === form.project);
  return chosen ?? offers.find(({ starts, project }) => starts.host.may("start", project.fleet)) ?? offers[0];
}

/** The form, with only such choices as the project has. */
function fitted(form: Form, { starts, project }: Offer): Form {
  const agent = (project.agents.find(({ id }) => id === form.agent) ?? project.agents[0])?.id ?? "";
  return { ...form, host: starts.host, project: project.id, agent, worktree: form.worktree && project.is_repository };
}
