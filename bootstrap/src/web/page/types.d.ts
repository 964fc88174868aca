// The JSON that the program sends, and what the page makes of it. Only the type checker reads this.

type Child = Node | string | number | false | null | undefined | Child[];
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
  | { event: "stage-started"; stage: string; steps: string[] }
  | { event: "step-started"; step: string; actions: number; cached: number }
  | { event: "action-started"; action: ActionId; reasons: string[]; log: string; worker: number }
  | { event: "action-finished"; id: number; succeeded: boolean; stopped: boolean }
  | ({ event: "stage-finished" } & StageReport)
  | { event: "note" | "waiting"; message: string }
);

type Problem = {
  message: string;
  help?: string | null;
  place?: { file: string; line: number; column: number; text: string } | null;
  failure?: { action: ActionId; command: string; tail: string; log: string; rerun: string | null } | null;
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
  sources?: string;
  tools?: { name: string; paths: string[]; digest: string }[];
  conditions?: { condition: string; status: string; detail: string }[];
  findings?: { conditions: string[]; next_step: string; evidence: Evidence | null; error: Problem | null }[];
  given?: string;
  built?: string;
  archives?: { name: string; digest: string; size: number }[];
  folder?: string;
  dirty?: boolean;
  compiler?: string;
  files?: string[];
  freed_bytes?: number;
};
type Ending = { code: number; document: Result; at: number };

/** A run as the program sends it: whole in a report, and piece by piece to the live page. */
type News = {
  number?: number;
  task: string;
  command: string;
  project: { name: string; root: string } | null;
  started: number;
  now: number;
  events: RunEvent[];
  ending: Ending | null;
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

type Variable = { name: string; default: string; help: string | null; choices: string[] };
type Choices = {
  targets: string[];
  profile: string | null;
  jobs: number | null;
  prefix: string | null;
  variables: Record<string, string>;
  switches: { no_cache: boolean; test: boolean; allow_dirty: boolean };
};
type Project = {
  name: string;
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
