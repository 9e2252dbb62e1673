import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import { SandboxManager, type SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime'
import { toReply } from '../../src-shared/reply.ts'
import type { SandboxRequest } from './sandbox.ts'

const hosts: string[] = workerData

const config: SandboxRuntimeConfig = {
  network: { allowedDomains: hosts, deniedDomains: [], allowLocalBinding: true },
  filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
  // It would search the host's working directory for files to guard. No command can write there.
  ripgrep: { command: 'true' },
}

async function prepare(): Promise<void> {
  if (process.platform === 'win32') throw new Error('there is no sandbox on Windows')
  SandboxManager.updateConfig(config)
  const { errors } = SandboxManager.checkDependencies()
  if (errors.length > 0) throw new Error(errors.join('; '))
  // This starts the proxy. Without one, commands have no network at all.
  if (hosts.length > 0) await SandboxManager.initialize(config)
}

let prepared: Promise<void> | undefined

async function handle(request: SandboxRequest): Promise<string | undefined> {
  if (request === 'close') return void (await SandboxManager.reset())
  prepared ??= prepare()
  await prepared
  return SandboxManager.wrapWithSandbox(request.command, 'bash', { filesystem: request.files })
}

parentPort?.on('message', async ({ request, replyTo }: { request: SandboxRequest; replyTo: MessagePort }) => {
  replyTo.postMessage(await toReply(() => handle(request)))
})
