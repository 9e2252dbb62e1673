import type { CheckResult } from './check.ts'

const FILES_NAMED = 3

/** The defaults can take the source under test for the judge, so a rejection says how to overrule them. */
function aboutRestored(restored: string[]): string {
  const named = restored.slice(0, FILES_NAMED)
  const more = restored.length > named.length ? ` and ${restored.length - named.length} more` : ''
  const entries = named.map((path) => JSON.stringify(`!${path}`)).join(', ')
  return `Restored first: ${named.join(', ')}${more}. To allow such changes, set protect: [${entries}]`
}

export function whyRejected({ detail, notFound }: CheckResult, restored: string[]): string {
  const verdict = `Its check did not pass (${notFound ? `${detail}: ${notFound}` : detail})`
  return restored.length > 0 ? `${verdict}. ${aboutRestored(restored)}` : verdict
}
