/** Things to release in reverse order, all of them even if one fails. Node 20 has no AsyncDisposableStack. */
export class Resources implements AsyncDisposable {
  readonly #steps: (() => unknown)[] = []

  use<Resource extends AsyncDisposable>(resource: Resource): Resource {
    this.defer(() => resource[Symbol.asyncDispose]())
    return resource
  }

  defer(step: () => unknown): void {
    this.#steps.push(step)
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const step = this.#steps.pop()
    if (!step) return
    try {
      await step()
    } finally {
      await this[Symbol.asyncDispose]()
    }
  }
}
