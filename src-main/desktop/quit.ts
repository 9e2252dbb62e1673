import { app, type BrowserWindow, dialog } from 'electron'
import { plural } from '../../src-shared/format.ts'
import type { Service } from '../service/service.ts'

/** Closing the window quits, and quitting ends the runs that this process owns, so both ask first. */
export function guardQuit(service: Service, window: BrowserWindow): void {
  let asking = false
  window.on('close', async (event) => {
    const live = service.runs.owned.size
    if (live === 0) return
    event.preventDefault()
    if (asking) return
    asking = true
    const { response } = await dialog.showMessageBox(window, {
      type: 'warning',
      message: `${plural(live, 'run')} ${live === 1 ? 'is' : 'are'} still live.`,
      detail:
        'Quitting cancels every worker. Their transcripts and patches so far are kept, and each run gets its receipt.',
      buttons: ['Keep running', 'Cancel and quit'],
      defaultId: 0,
      cancelId: 0,
    })
    if (response === 1) {
      await service.cancelOwnRuns('Treeline was quit')
      app.quit()
    }
    asking = false
  })
  app.on('window-all-closed', () => app.quit())
}
