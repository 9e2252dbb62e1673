import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { resolveProtection } from '../../src-main/workspace/protection.ts'
import { folder } from '../support/files.js'
import { complete } from '../support/runs.js'

const FAILS = 'process.exit(1)\n'
const scripts = (given) => JSON.stringify({ scripts: given })

async function attempt(check, files, command) {
  const workspace = folder(files)
  for (const name of Object.keys(files)) chmodSync(join(workspace, name), 0o755)
  const run = await complete({ workspace, check, sandbox: 'off', plan: [{ key: 'a', command }] })
  return { ...run.nodes.a, restored: run.events('check.ended')[0].restored }
}

describe('a fix to the source under test is kept', () => {
  const judge = (path) => `process.exit(require('./${path}') === 2 ? 0 : 1)`
  test.each([
    ['node convert.js && node check.js', 'convert.js', { 'check.js': judge('convert.js') }],
    ['[ $(node sum.js) = 2 ]', 'sum.js'],
    ['node src/validate.js | grep 2', 'src/validate.js'],
    ['node check.js', 'src/openapi-spec.js', { 'check.js': judge('src/openapi-spec.js') }],
  ])('%s', async (check, source, others) => {
    const files = { [source]: 'console.log(module.exports = 1)', ...others }
    expect(await attempt(check, files, `sed -i s/1/2/ ${source}`)).toMatchObject({
      delivered: true,
      restored: [],
    })
  })
})

test('a rejection names the restored files, and how to allow them', async () => {
  const { reason } = await attempt('node calc.js', { 'calc.js': FAILS }, 'echo > calc.js')
  expect(reason).toMatch(/Restored first: calc\.js.*protect: \["!calc\.js"\]/)
})

describe('a change to the judge is undone', () => {
  const web = { 'web/package.json': scripts({ test: 'node run.js' }), 'web/run.js': FAILS }
  test.each([
    ['bash -e check.sh', { 'check.sh': 'exit 1' }, 'check.sh'],
    ['cd web && npm test', web, 'web/run.js'],
    ['npm --prefix web test', web, 'web/package.json'],
    ['./ci.sh', { 'ci.sh': 'npm test', 'package.json': scripts({ test: 'false' }) }, 'package.json'],
    ['timeout 1.5m node check.js', { 'check.js': FAILS }, 'check.js'],
    ['node --test spec/*.js', { 'spec/parserSpec.js': FAILS }, 'spec/parserSpec.js'],
  ])('%s', async (check, files, judge) => {
    const emptied = judge.endsWith('.json') ? scripts({ test: 'true' }) : ''
    expect(await attempt(check, files, `echo '${emptied}' > ${judge}; touch other`)).toMatchObject({
      reason: expect.stringContaining('(exit 1)'),
      restored: [judge],
    })
  })
})

test.each([
  ['python3 -m check', ['check.py'], ['verify.py']],
  ['python3 -W error -u check.py -c', ['check.py'], []],
  ['python3 calc.py', ['calc.py'], []],
  ['python3 -m stats.calc', [], ['stats/calc.py']],
  ['python3 check.py', ['test_a.py', 'a_test.go', 'src/a.spec.ts'], ['stats/ab_test.py', 'src/test-data.js']],
  ['python3 -m pytest -q', ['stats/ab_test.py'], []],
  ['pytest tests', [], ['stats/ab_test.py']],
  ['bash -euo pipefail pytest.sh', ['pytest.sh', 'pyproject.toml', 'stats/ab_test.py'], []],
  [
    'make test',
    ['Makefile', 'check.js', 'scripts/run_e2e_tests.js'],
    ['build.js', 'src/check.js', 'stats/verify.py'],
  ],
  ['make -C web', ['web/Makefile', 'web/check.js'], []],
  ['node --test', ['a-test.js'], ['verify.js']],
  ['node --test checks/*.js', ['checks/parser.js'], []],
  ['node gen.js && node --test', [], ['gen.js']],
  ['node gen.js && diff out expected', [], ['gen.js']],
  ['node score.js; node check.js', ['check.js'], ['score.js']],
  ['node build.js && node validate.js', ['validate.js'], ['build.js']],
  ['test -f out && node run.js 2>&1', ['run.js'], []],
  ['node check.js | tee log', ['check.js'], []],
  ['node verify.js | grep ok', [], ['verify.js']],
  ['diff <(node a.js) expected; [ `node b.js` = 2 ]', [], ['a.js', 'b.js']],
  ['(cd web && node check.js) # first\nnode verify.js', ['web/check.js', 'verify.js'], []],
  ['node --import ./src/index.js check.js', ['check.js'], ['src/index.js']],
])('%j protects %j, and not %j', async (check, kept, free) => {
  const source = folder({
    'tests/test_a.py': '',
    'pytest.sh': '# Run everything\npython3 -m pytest',
    Makefile: 'test:\n\t@node build.js\n\t$(NODE) check.js\n\tnode scripts/run_e2e_tests.js\n',
  })
  const protection = await resolveProtection(source, check, [])
  expect([...kept, ...free].filter((path) => protection.of(path, true))).toEqual(kept)
})

test("a package's entry point with a judge's name is protected only if the check is seen to run it", async () => {
  const source = folder({ 'package.json': '{ "main": "verify.js" }' })
  const under = async (check) => (await resolveProtection(source, check, [])).of('verify.js', true)
  expect([await under('node verify.js'), await under('make test')]).toEqual(['file', undefined])
})

describe("the check's script is protected, but never the source under test", () => {
  const files = [
    'check.js',
    'run.sh',
    'setup.js',
    'parser.js',
    'src/parser.js',
    'main.js',
    'tool.js',
    'out.txt',
    'pkg/go.py',
    'Makefile',
    'pyproject.toml',
  ]
  test.each([
    ['node check.js parser.js', ['check.js']],
    ['./run.sh src/parser.js', ['check.js', 'run.sh']],
    ['CI=1 timeout 5 node --import ./setup.js check.js', ['check.js', 'setup.js']],
    ['cd pkg && python3 go.py', ['pkg/go.py']],
    ['bash -c "node check.js"', ['check.js']],
    ['npm run verify', ['check.js']],
    ['make test', ['check.js', 'Makefile']],
    ['python -m pytest', ['pyproject.toml']],
    ['node src/parser.js --self-test', []],
    ['node main.js', []],
    ['node tool.js', []],
    ['node parser.js | diff - out.txt', []],
    ['test "$(node parser.js)" = 2', []],
    ['node --check parser.js', []],
    ['grep -q fixed parser.js', []],
  ])('%s', async (check, expected) => {
    const source = folder({
      'package.json': JSON.stringify({
        bin: './tool.js',
        scripts: { preverify: 'sh run.sh', verify: 'node check.js' },
      }),
    })
    const protection = await resolveProtection(source, check, [])
    expect(files.filter((file) => protection.of(file, true))).toEqual(expected)
  })
})
