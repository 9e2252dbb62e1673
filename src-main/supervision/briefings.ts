import type { Spec } from '../../src-shared/run/spec.ts'

function aboutTheCheck({ check }: Spec): string {
  if (!check) return 'No check is set, so say plainly what was and was not verified.'
  const how = typeof check === 'string' ? `\`${check}\` passes` : 'its check passes'
  return `Work counts only if ${how} on a clean copy with the patch. Existing tests and the check's own files are put back first, so changing them does not help.`
}

export function workerBriefing(spec: Spec): string {
  const network = spec.network.length > 0 ? `can reach only ${spec.network.join(', ')}` : 'have no network'
  return [
    'You are a worker with one task and a private copy of the workspace. Whatever you change there becomes your patch.',
    aboutTheCheck(spec),
    spec.sandbox === 'on' && `Commands ${network}, and can write only in the workspace and $TMPDIR.`,
    'A steer may arrive between turns; it outranks the task. When you are done, call submit_result.',
  ]
    .filter(Boolean)
    .join('\n')
}

export function supervisorBriefing(spec: Spec, models: string[]): string {
  const { tokens, usd, iterations, time } = spec.budget
  return [
    'You supervise workers. You can read the workspace, but only they can change it.',
    'Each worker starts from its own copy and sees only the task and instructions that you write for it. Patches are not merged: one worker must solve the whole task, and the best delivered result wins.',
    aboutTheCheck(spec),
    `Up to ${spec.concurrency} work at once. You and they share ${tokens} tokens, $${usd}, ${iterations} model calls and ${time}.`,
    `The models that you can give them: ${models.join(', ')}.`,
    'Spawn workers, then call await_event. Answer a question if you know the answer; if it is for the person to decide, leave it and wait again. When a worker fails, observe it to learn why before you replace it.',
    'When a good result is delivered, or nothing more is worth trying, call submit_result. That cancels any worker still running.',
  ].join('\n')
}
