import { contextBridge, ipcRenderer } from 'electron'
import { type Bridge, CALL_CHANNEL, NOTICE_CHANNEL } from '../../src-shared/api/bridge.ts'

const bridge: Bridge = {
  call: (method, input) => ipcRenderer.invoke(CALL_CHANNEL, method, input),
  onNotice: (listener) => void ipcRenderer.on(NOTICE_CHANNEL, (_, notice) => listener(notice)),
}

contextBridge.exposeInMainWorld('treeline', bridge)
