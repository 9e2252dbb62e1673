import type { Issue } from '../../src-shared/errors.ts'

/** The message for a field, or for an item of it. */
export const errorAt = (issues: Issue[], field: string): string | undefined =>
  issues.find((issue) => issue.field?.replace(/\.\d+$/, '') === field || issue.field === field)?.message

/** The issues that no field on the form will show. */
export const unplaced = (issues: Issue[], shown: RegExp): Issue[] =>
  issues.filter(({ field, file }) => file || !shown.test(field ?? ''))
