import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { MessageChannel, Worker } from 'node:worker_threads'
import { quote } from 'shell-quote'
import { messageOf } from '../../src-shared/errors.ts'
import { firstLine } from '../../src-shared/format.ts'
import { type Reply, unwrapReply } from '../../src-shared/reply.ts'
import { privatePaths } from './private-paths.ts'
import type { WorkingCopy } from './working-copy.ts'

export interface SandboxPolicy {
  hosts: string[]
  unreadable: string[]
}

export interface FileRules {
  denyRead: string[]
  allowRead: string[]
  allowWrite: string[]
  denyWrite: string[]
}

export type SandboxRequest = { command: string; files: FileRules } | 'close'

/** sandbox-runtime would let every command write to these, and so to each other. */
const SHARED_BY_DEFAULT = ['/tmp/claude', '/private/tmp/claude', join(homedir(), '.npm', '_logs')]

const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1)(:|$)/

/**
 * The OS sandbox of one run: bubblewrap on Linux, Seatbelt on macOS. sandbox-runtime keeps one
 * list of hosts for each copy of its module, so each run loads it in a thread of its own.
 */
export class Sandbox implements AsyncDisposable {
  readonly #policy: SandboxPolicy
  readonly #thread: Worker
  readonly #crashed: Promise<never>

  private constructor(policy: SandboxPolicy) {
    this.#policy = policy
    const path = createRequire(import.meta.url).resolve('#threads/sandbox')
    this.#thread = new Worker(path, { workerData: policy.hosts, execArgv: [] })
    this.#crashed = new Promise((_, reject) => this.#thread.once('error', reject))
  }

  /** Proves that the sandbox works here by running a command in it. Otherwise says why it does not. */
  static async open(policy: SandboxPolicy): Promise<Sandbox | { unavailable: string }> {
    const sandbox = new Sandbox(policy)
    try {
      await promisify(execFile)('sh', ['-c', await sandbox.#wrap('true', [], [])])
      return sandbox
    } catch (error) {
      await sandbox[Symbol.asyncDispose]()
      return { unavailable: firstLine((error as { stderr?: string }).stderr || messageOf(error), 200) }
    }
  }

  /** A script that runs `command` with writes to the copy alone. */
  async confine(command: string, copy: WorkingCopy): Promise<string> {
    const { hosts } = this.#policy
    const prelude = [`export TMPDIR=${quote([copy.temp])}`]
    if (hosts.length > 0) prelude.push('export NODE_USE_ENV_PROXY=1')
    // The sandbox has a loopback of its own; the host's is reached only through the proxy.
    if (hosts.some((host) => LOOPBACK_HOST.test(host))) prelude.push('unset NO_PROXY no_proxy')
    const { gitDir, envFiles } = copy.snapshot
    return `exec ${await this.#wrap(`${prelude.join('; ')}; ${command}`, [copy.path, copy.temp], [gitDir], envFiles)}`
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#ask('close').catch(() => {})
    await this.#thread.terminate()
  }

  async #wrap(
    command: string,
    allowWrite: string[],
    allowRead: string[],
    hidden: string[] = [],
  ): Promise<string> {
    const denyRead = [...privatePaths(), ...SHARED_BY_DEFAULT, ...this.#policy.unreadable, ...hidden]
    return (await this.#ask({
      command,
      files: { denyRead, allowRead, allowWrite, denyWrite: SHARED_BY_DEFAULT },
    })) as string
  }

  async #ask(request: SandboxRequest): Promise<unknown> {
    const { port1, port2 } = new MessageChannel()
    this.#thread.postMessage({ request, replyTo: port2 }, [port2])
    const [reply] = await Promise.race([once(port1, 'message'), this.#crashed]).finally(() => port1.close())
    return unwrapReply(reply as Reply)
  }
}
