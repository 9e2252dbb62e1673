import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folder, ROOT, read } from '../support/files.js'

function lint(files) {
  const config = { ...JSON.parse(read(ROOT, 'biome.json')), $schema: undefined, vcs: { enabled: false } }
  const cwd = folder({ ...files, 'biome.json': JSON.stringify(config) })
  return spawnSync(join(ROOT, 'node_modules/.bin/biome'), ['lint', '.'], { cwd, encoding: 'utf8' }).stderr
}

test.each([
  ['src-main/store/a.ts', '../agents/b.ts', true],
  ['src-main/models/a.ts', '../workspace/b.ts', true],
  ['src-main/service/demo/a.ts', '../../cli/b.ts', true],
  ['src-main/service/a.ts', 'electron', true],
  ['src-main/cli/a.ts', '../desktop/b.ts', true],
  ['src-shared/run/a.ts', 'node:fs/promises', true],
  ['src-renderer/ui/a.ts', '../../src-main/store/b.ts', true],
  ['src-main/agents/a.ts', '../store/b.ts', false],
  ['src-main/desktop/a.ts', 'electron', false],
])('the linter on %s importing %s refuses: %s', (file, source, refused) => {
  expect(lint({ [file]: `export { b } from '${source}'\n` }).includes('noRestrictedImports')).toBe(refused)
})

test('the linter refuses a cycle', () => {
  const files = {
    'src-shared/a.ts': "import { b } from './b.ts'\nexport const a = b\n",
    'src-shared/b.ts': "import { a } from './a.ts'\nexport const b = a\n",
  }
  expect(lint(files)).toContain('noImportCycles')
})
