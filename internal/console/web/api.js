// The pass lives as long as the tab. A cookie would also go to every other port of this host.
const passKey = 'park-pass';

export class Refusal extends Error {
  constructor(status, text) {
    super(text.trim());
    this.status = status;
  }
}

// encode leaves out empty parameters, and repeats one whose value is a list.
export function encode(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().filter(Boolean).map(value => [name, value]));
  return pairs.length ? '?' + new URLSearchParams(pairs) : '';
}

export async function request(method, path, parameters = {}, options = {}) {
  const pass = sessionStorage.getItem(passKey);
  const headers = pass ? { Authorization: 'Bearer ' + pass } : {};
  const response = await fetch(`api/${path}${encode(parameters)}`, { method, headers, ...options });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

export async function logIn(user, password) {
  const bytes = new TextEncoder().encode(`${user}:${password}`);
  const response = await request('POST', 'login', {}, { headers: { Authorization: 'Basic ' + btoa(String.fromCharCode(...bytes)) } });
  sessionStorage.setItem(passKey, await response.json());
}

export const logOut = () => sessionStorage.removeItem(passKey);
export const hasPass = () => sessionStorage.getItem(passKey) !== null;

// unlessGone turns "not found" into null.
export const unlessGone = reading => reading.catch(error => {
  if (error.status !== 404) throw error;
  return null;
});

// lines yields each line of JSON in a response as it arrives.
export async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '', chunk; !(chunk = await reader.read()).done;) {
    const whole = (rest + chunk.value).split('\n');
    rest = whole.pop();
    yield* whole.map(line => JSON.parse(line));
  }
}
