import { expect, test } from 'vitest'
import { mockProvider } from '../support/provider.js'
import { completeEval } from '../support/runs.js'
import { AGENTS, expectBilledExactly, MODELS, shell, withSideCalls } from './agents.js'

test.each(AGENTS)(
  '%s is a candidate, with two turns in one conversation, against a mock model',
  async (agent) => {
    const provider = await mockProvider(
      withSideCalls((request) => {
        const turn = request.text.includes('Now the second') ? 2 : 1
        return request.results < turn ? shell(request, `touch file-${turn}`) : { say: `Turn ${turn} is done` }
      }),
    )
    const assert = [{ reply: 'Turn 2 is done' }, { diff: { touches: ['file-1', 'file-2'], maxFiles: 2 } }]
    const { first, report, events, call } = await completeEval({
      providers: provider.providers,
      candidates: [{ name: agent, agent, model: MODELS[agent], billing: 'key' }],
      tasks: [{ name: 'files', task: 'Make the first file', turns: ['Now the second'], assert }],
    })
    expect(first).toMatchObject({ grade: { verdict: 'passed' }, plan: { network: [], spend: 'metered' } })
    expect(events('turn.ended').map(({ patch }) => patch.files)).toEqual([1, 1])
    expectBilledExactly(report.candidates[0], provider)
    expect((await call('verify')).problems).toEqual([])
  },
)
