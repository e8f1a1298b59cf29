// The state that components share, and their event bus.

/** `run` is the view on the first board, `seenFilm` the id of its film, `preferred` the editor's run and draft. */
export const state = {
  session: null,
  models: [],
  tab: null,
  study: null,
  run: null,
  seenFilm: null,
  preferred: null,
  worklistPage: null,
  macros: new Map(),
};
const bus = new EventTarget();

export const emit = (name, detail) => bus.dispatchEvent(new CustomEvent(name, { detail }));
export const on = (name, listener) => bus.addEventListener(name, (event) => listener(event.detail));

export function setState(name, value) {
  state[name] = value;
  emit(name, value);
}

/** Call `listener` with `state[name]` now and on each change. */
export function observe(name, listener) {
  on(name, listener);
  listener(state[name]);
}

export const isBlinded = (tab = state.tab) => Boolean(state.session.tabs[tab]?.is_blinded);
export const isConcealed = () => localStorage.getItem("sdr:conceal") === "true";

/** The keyword arguments of `Caller` in Python. */
export const getClientState = () => ({
  reader: state.session?.reader.name,
  tab: state.tab,
  study_id: state.study?.id,
  run_id: state.run?.id,
  is_concealed: isConcealed(),
});

export const loadSettings = () => ({
  ...state.session.default_settings,
  ...JSON.parse(localStorage["sdr:settings"] ?? "{}"),
});

/** Merge `changes` into the stored settings. `null` restores the defaults. */
export function saveSettings(changes) {
  localStorage["sdr:settings"] = JSON.stringify(changes ? { ...loadSettings(), ...changes } : {});
}

/** One `DraftRequest`, or two with the same seed if models are compared. */
export function buildDraftRequests() {
  const { model, rival, seed, ...settings } = loadSettings();
  settings.seed = seed || Math.floor(Math.random() * 2 ** 31);
  const getServedIndex = (index) => (index < (state.models.length || Infinity) && index !== "" ? Number(index) : -1);
  const indexes = new Set([Math.max(0, getServedIndex(model)), getServedIndex(rival)]);
  return [...indexes].filter((index) => index >= 0).map((index) => ({ model: index, settings }));
}
