# A model supervises model workers. It needs ANTHROPIC_API_KEY.
task: Make the date parser pass its tests
workspace: ./repo
check: node check.js
model: anthropic/claude-haiku-4-5
supervisor:
  model: anthropic/claude-sonnet-4-5
  instructions: Try two different approaches at once.
budget: { tokens: 2M, usd: 5, time: 30m }
