import type { ChatRequest, ScriptedReply } from '../../models/scripted-server.ts'
import { supervisorReply } from './supervisor-script.ts'
import { WORKERS } from './worker-scripts.ts'

const FROM_THE_PERSON = 'A steer from the person: '
const CANNOT_FOLLOW = 'I am a script, so I cannot follow free text.'
const NOTES = 'NOTES.md'

/** The whole demo model. It keeps no state: each reply follows from the conversation so far. */
export function demoScript({ messages }: ChatRequest): ScriptedReply {
  const said = (role: string) =>
    messages.filter((message) => message.role === role).map(({ content }) => content ?? '')
  const calls = messages.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => call.function))
  const worker = Object.values(WORKERS).find(({ instructions }) => said('system')[0]?.endsWith(instructions))
  if (said('system')[0]?.startsWith('You supervise')) {
    const reply = supervisorReply(calls, [...said('tool'), ...said('user')])
    return messages.at(-1)?.content?.startsWith(FROM_THE_PERSON) ? { ...reply, say: CANNOT_FOLLOW } : reply
  }
  if (!worker) return { say: `${CANNOT_FOLLOW} I know only the parts of the demo's own workers.` }

  const steers = said('user').flatMap((text) =>
    text.startsWith(FROM_THE_PERSON) ? [text.slice(FROM_THE_PERSON.length)] : [],
  )
  const notes = `# Notes from the person\n\n${steers.map((steer) => `- ${steer}\n`).join('')}`
  const noteCalls = calls.filter((call) => JSON.parse(call.arguments).path === NOTES)
  if (steers.length > 0 && JSON.parse(noteCalls.at(-1)?.arguments ?? '{}').new !== notes) {
    const say = `${CANNOT_FOLLOW} I will put your steer in \`${NOTES}\`, where it becomes part of my patch.`
    return { say, call: [['edit', { path: NOTES, new: notes }]] }
  }

  const steps = worker.steps([...said('user'), ...said('tool')])
  const done = messages.filter(({ tool_calls }) => tool_calls).length - noteCalls.length
  return steps[Math.min(done, steps.length - 1)] as ScriptedReply
}
