import { app, type BrowserWindow, Notification } from 'electron'
import type { Notice } from '../../src-shared/api/contract.ts'
import { shorten } from '../../src-shared/format.ts'
import type { Service } from '../service/service.ts'

/** Linux notification servers read the body as markup. */
const asText = (text: string) =>
  process.platform === 'linux' ? text.replaceAll('&', '&amp;').replaceAll('<', '&lt;') : text

/** Tells the person, once, of each question that comes to wait on them while they are elsewhere. */
export function notifyOfQuestions(
  service: Service,
  window: BrowserWindow,
  send: (notice: Notice) => void,
): void {
  let shown = new Map<string, Notification>()
  service.changes.listen(async () => {
    const waiting = new Map<string, Notification>()
    for (const { run, id, node, from, text, kind } of await service.call('inbox', {})) {
      const key = `${run} ${id}`
      let notification = shown.get(key)
      if (!notification) {
        const title = `${from} ${kind === 'approval' ? 'needs approval' : 'has a question'}`
        notification = new Notification({ title, body: asText(shorten(text, 200)) })
        notification.on('click', () => {
          window.show()
          send({ type: 'show', run, node })
        })
        if (!window.isDestroyed() && !window.isFocused()) notification.show()
      }
      waiting.set(key, notification)
    }
    for (const [key, notification] of shown) if (!waiting.has(key)) notification.close()
    if (waiting.size !== shown.size) app.setBadgeCount(waiting.size)
    shown = waiting
  })
}
