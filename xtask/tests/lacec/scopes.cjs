// Colours standard input with the TextMate grammar named by the first argument. For each line, it
// prints the JSON of its tokens' texts and innermost scopes, and of whether a rule is left open.
const fs = require("node:fs");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

async function main() {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({ onigLib: Promise.resolve(oniguruma) });
  const grammar = await registry.addGrammar(JSON.parse(fs.readFileSync(process.argv[2], "utf8")));
  for (const line of fs.readFileSync(0, "utf8").split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, textmate.INITIAL);
    const scoped = tokens.map((token) => [
      line.slice(token.startIndex, token.endIndex),
      token.scopes.at(-1),
    ]);
    console.log(JSON.stringify([scoped, ruleStack.depth > 1]));
  }
}

main();
