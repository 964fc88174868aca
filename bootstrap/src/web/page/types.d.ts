// The JSON that the program sends, and what the page makes of it. Only the type checker reads this.

type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined>;
type Tone = "good" | "bad" | "warn" | "busy" | "plain";

type ActionId = { stage: string; step: string; input: string | null };
type StageReport = {
  stage: string;
  folder: string;
  digest: string;
  compiler: string | null;
  files: number;
  ran: number;
  cached: number;
  seconds: number;
};

type RunEvent = { at: number } & (
  | { event: "stage-started"; stage: string; steps: string[]; scripts: string[] | null }
  | { event: "step-started"; step: string; actions: number; cached: number }
  | { event: "action-started"; action: ActionId; reasons: string[]; log: string; worker: number }
  | { event: "action-finished"; id: number; succeeded: boolean; stopped: boolean }
  | ({ event: "stage-finished" } & StageReport)
  | { event: "note" | "waiting"; message: string }
);

type Place = { file: string; line: number; column: number; text: string };
type Failure = { action: ActionId; command: string; tail: string; log: string; rerun: string | null };
type Problem = {
  message: string;
  help?: string | null;
  place?: Place | null;
  failure?: Failure | null;
};

type DiffRow = { left: string | null; right: string | null; changed: boolean };
type DiffItem = { kind: string; name: string; change: string; only: string[]; hints: string[]; excerpt: DiffRow[] };
type FileDiff = {
  path: string;
  change: string;
  only: string[];
  hints: string[];
  items: DiffItem[];
  more_items: number;
  moved: number;
  note: string | null;
};
type Diff = { left: string; right: string; files: FileDiff[] };
type Evidence = { folder: string; diff: Diff };
type TreeEntry = { file?: { digest: string; executable: boolean }; link?: string } | "folder" | null;

type Archive = { name: string; digest: string; size: number };

/** What `--json` prints. Each command has some of these keys. */
type Result = {
  error?: Problem;
  verdict?: string;
  summary?: string;
  next_step?: string | null;
  caveats?: string[];
  stages?: StageReport[];
  differences?: { path: string; left: TreeEntry; right: TreeEntry }[];
  evidence?: Evidence | null;
  manifest?: string;
  sources?: string;
  tools?: { name: string; paths: string[]; digest: string }[];
  conditions?: { condition: string; status: string; detail: string }[];
  findings?: { conditions: string[]; next_step: string; evidence: Evidence | null; error: Problem | null }[];
  given?: string;
  built?: string;
  archives?: Archive[];
  folder?: string;
  dirty?: boolean;
  compiler?: string;
  files?: string[];
  freed_bytes?: number;
};
type Ending = { code: number; document: Result; at: number };

/** What a run was made from. `chosen` names the variables that the user set. */
type Basis = {
  name: string;
  root: string;
  profile: string | null;
  variables: Record<string, string>;
  chosen: string[];
};
type RunSummary = {
  number: number;
  task: string;
  started: number;
  actions: number;
  code: number | null;
  caveats: number;
};

/** A run as the program sends it: whole in a report, and piece by piece to the live page. */
type News = {
  number?: number;
  task: string;
  command: string;
  project: Basis | null;
  started: number;
  now: number;
  events: RunEvent[];
  ending: Ending | null;
  runs?: RunSummary[];
};

type State = "waiting" | "running" | "done" | "failed" | "stopped";
type Step = { name: string; actions: number | null; cached: number; done: number; failed: boolean };
type Stage = { id: string; steps: Step[]; start: number; end: number | null; state: State; report?: StageReport };
/** Stages that were built in a row, and the notes that came before them and while they ran. */
type Round = { notes: string[]; asides: string[]; stages: Stage[] };
type Action = ActionId & {
  id: number;
  reasons: string[];
  log: string;
  worker: number;
  start: number;
  end: number | null;
  state: State;
};

/** Where the user is in a run's view. `visited` is the action that last had the focus. */
type Browsing = { filter: string; rows: number; visited?: number };
/** The buttons that the live page adds to a run. */
type Extras = { offers?: Child; lastWork?: Child };

type Variable = { name: string; default: string; help: string | null; choices: string[] };
type Choices = {
  targets: string[];
  profile: string | null;
  jobs: number | null;
  prefix: string | null;
  variables: Record<string, string>;
  switches: Record<string, boolean>;
};
type Edit = { setting: string; name?: string; value: string | boolean | null };
type Order = string | { task: string; answers: Record<string, string | boolean> };
type Cleaning = { freed_bytes: number; removed: { path: string; bytes: number }[]; kept: string[] };
type Project = {
  name: string;
  root: string;
  manifest: string;
  archives: Archive[];
  offers: {
    targets: string[];
    profiles: string[];
    variables: Variable[];
    has_tests: boolean;
    has_dist: boolean;
  };
  commands: Record<string, string>;
  choices: Choices;
};
type Check = { name: string; required: boolean; found: boolean; detail: string; help: string | null };
type Diagnosis = { ready: boolean; host: string; variables: Record<string, string>; checks: Check[] };
