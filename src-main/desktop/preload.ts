import { contextBridge, ipcRenderer, webUtils } from 'electron'
import { type Bridge, CALL_CHANNEL, NOTICE_CHANNEL } from '../../src-shared/api/bridge.ts'

const bridge: Bridge = {
  call: (method, input) => ipcRenderer.invoke(CALL_CHANNEL, method, input),
  pathOf: (file) => webUtils.getPathForFile(file as File),
  onNotice: (listener) => void ipcRenderer.on(NOTICE_CHANNEL, (_, notice) => listener(notice)),
}

contextBridge.exposeInMainWorld('treeline', bridge)
