// The JSON that the program sends, and what the page makes of it. Only the type checker reads this.

type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined>;
type Tone = "good" | "bad" | "warn" | "busy" | "plain" | "remote";

type ActionId = { stage: string; step: string; input: string | null };
type StageReport = {
  stage: string;
  folder: string;
  digest: string;
  compiler: string | null;
  files: number;
  ran: number;
  cached: number;
  remote_hits: number;
  remote_runs: number;
  seconds: number;
};

type RunEvent = { at: number } & (
  | { event: "stage-started"; stage: string; steps: string[]; scripts: string[] | null }
  | { event: "step-started"; step: string; actions: number; cached: number }
  | { event: "action-started"; action: ActionId; reasons: string[]; log: string; worker: number; of_seed: boolean }
  | { event: "action-finished"; id: number; succeeded: boolean; stopped: boolean }
  | ({ event: "stage-finished" } & StageReport)
  | { event: "stage-traced"; stage: string; groups: Group[]; actions: Traced[]; unwatched: number; of_seed: boolean }
  | { event: "trial-started"; number: number; description: string }
  | { event: "trial-finished"; number: number; shows_fault: boolean | null }
  | { event: "note" | "waiting"; message: string }
);

/** A box of the lineage. `from` counts among the groups, and `actions` among the stage's actions. */
type Group = {
  kind: string;
  role: string | null;
  programs: string[];
  started: string[];
  runs: number;
  files: string[];
  file_count: number;
  extension: string | null;
  from: number[];
  actions: number[];
};
type Traced = ActionId & { remote?: "hit" | "run" | null };
type Process = { parent: number | null; arguments: string[] };
/** Those of a stage's actions. `outside` counts among `paths`. */
type Traces = { actions: ({ processes: Process[]; outside: number[] } | null)[]; paths: string[] };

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

type Origin = {
  action: ActionId;
  command: string | null;
  started_by: string[];
  along_with: string[];
  other_argument: [string, string] | null;
  read: string[];
  file: string;
  evidence: Evidence | null;
};
type Finding = {
  conditions: string[];
  next_step: string;
  origin: Origin | null;
  evidence: Evidence | null;
  error: Problem | null;
};
type Caveat = { message: string; files: string[]; accept: string | null };
type Culprit = {
  unit: string;
  functions: string[];
  narrowed: boolean;
  command: string;
  outputs: string[];
  evidence: Evidence;
  show: string;
};
type Bisection = {
  summary: string;
  next_step: string | null;
  good: string | null;
  culprits: Culprit[];
  seconds: number;
};

type Archive = { name: string; digest: string; size: number };

/** What `--json` prints. Each command has some of these keys. */
type Result = {
  error?: Problem;
  verdict?: string;
  summary?: string;
  next_step?: string | null;
  caveats?: string[];
  caveat_details?: Caveat[];
  accepted?: { files: string[]; why: string }[];
  bisect?: Bisection | null;
  culprits?: Culprit[];
  settles_at?: number | null;
  equivalent?: string[];
  setup?: StageReport | null;
  seeds?: { name: string; digest: string }[];
  outside?: { folder: string; digest: string; files: Record<string, string> }[];
  other_tools?: string[];
  missed_git?: string[];
  signatures?: { role: string; key: string; comment: string; dirty: boolean }[];
  unchecked_signatures?: string[];
  stages?: StageReport[];
  differences?: { path: string; left: TreeEntry; right: TreeEntry }[];
  evidence?: Evidence | null;
  manifest?: string;
  sources?: string;
  tools?: { name: string; paths: string[]; digest: string }[];
  conditions?: { condition: string; status: string; detail: string }[];
  findings?: Finding[];
  origin?: Origin | null;
  warnings?: string[];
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
  commit: { id: string | null; changes: string | null } | { error: string } | null;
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

type State = "waiting" | "running" | "done" | "failed" | "stopped" | "cached";
type Step = {
  name: string;
  script?: string;
  actions: number | null;
  cached: number;
  done: number;
  failed: boolean;
  remoteHits: number;
};
type Stage = { id: string; steps: Step[]; start: number; end: number | null; state: State; report?: StageReport };
/** Stages that were built in a row, and the notes that came before them and while they ran. */
type Round = { notes: string[]; asides: string[]; stages: Stage[] };
type Action = Traced & {
  id: number;
  reasons: string[];
  log: string;
  worker: number;
  start: number;
  end: number | null;
  state: State;
  script?: string;
  /** The event under which its stage's traces are kept, and its place among them. */
  trace?: { event: number; index: number };
};
type Lineage = { stage: string; groups: Group[]; actions: Action[]; unwatched: number };
type Trial = { number: number; description: string; state: "running" | "fault" | "sound" | "broken" | "stopped" };

/** Where the user is in a run's view. `visited` is the action that last had the focus. */
type Browsing = { filter: string; rows: number; visited?: number; lineage?: string; group?: number };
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
