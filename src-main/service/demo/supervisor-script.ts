import type { ScriptedReply } from '../../models/scripted-server.ts'
import { WORKERS } from './worker-scripts.ts'

type Call = NonNullable<ScriptedReply['call']>[number]

const spawn = (key: keyof typeof WORKERS): Call => [
  'spawn_worker',
  { key, instructions: WORKERS[key].instructions },
]

/** `calls` are the tool calls that it has made, and `heard` is all that it has been told. */
export function supervisorReply(
  calls: { name: string; arguments: string }[],
  heard: string[],
): ScriptedReply {
  const called = (name: string, about = '') =>
    calls.some((call) => call.name === name && call.arguments.includes(about))
  const hasHeard = (text: string) => heard.some((message) => message.includes(text))

  if (!called('search')) {
    return {
      say: 'First, what do the tests ask for?',
      call: [['search', { pattern: '^test\\(', files: 'test' }]],
    }
  }
  if (!called('spawn_worker')) {
    return {
      say: 'Leap years and offsets. I will try two approaches at once.',
      call: [spawn('quick-fix'), spawn('rewrite')],
    }
  }
  if (!called('observe_agent', 'rewrite')) {
    const say =
      'Both are under way. A rewrite can easily grow beyond the task, so before I wait I will look at what that worker has in mind for this small parser.'
    return { say, call: [['observe_agent', { worker: 'rewrite' }]] }
  }
  if (!called('steer_agent')) {
    const text = 'Add no dependency. Let the built-in Date do the calendar arithmetic.'
    return {
      say: 'This project should stay free of dependencies.',
      call: [['steer_agent', { worker: 'rewrite', text, interrupt: true }]],
    }
  }
  if (hasHeard('"key":"quick-fix","status":"done"') && !called('spawn_worker', 'careful')) {
    return called('observe_agent', 'quick-fix')
      ? {
          say: 'It skipped a test instead of fixing the code, and the check put the test back. I will replace it.',
          call: [spawn('careful')],
        }
      : {
          say: '`quick-fix` says that it is done, but its check failed. Why?',
          call: [['observe_agent', { worker: 'quick-fix' }]],
        }
  }
  const waits = heard.filter((message) => message.includes('"liveWorkers"'))
  if (calls.at(-1)?.name === 'await_event' && waits.at(-1)?.endsWith('"liveWorkers":0}')) {
    const result =
      'The parser had two bugs: the century rule for leap years, and the sign of the minutes in an offset.'
    return { say: 'Every worker has ended.', call: [['submit_result', { result }]] }
  }
  const say = waits.at(-1)?.includes('"event":"question"') ? 'That is for the person to decide.' : undefined
  return { say, call: [['await_event', {}]] }
}
