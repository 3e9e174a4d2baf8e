import { Refusal } from './api.js';
import { h } from './dom.js';
import { button } from './parts.js';

// ask opens a form over the page, and resolves when it closes. A failure of act keeps it open, with what was typed.
export function ask({ title, content, verb, danger, act }) {
  const problem = h('p', { class: 'problem', role: 'alert' });
  const confirm = h('button', { class: danger ? 'danger solid' : 'solid' }, verb);
  const onsubmit = async event => {
    event.preventDefault();
    confirm.disabled = true;
    problem.textContent = '';
    try {
      await act();
      dialog.close();
    } catch (error) {
      problem.textContent = error instanceof Refusal ? error.message : 'The member did not answer, so this may or may not have been done.';
    }
    confirm.disabled = false;
  };
  const dialog = h('dialog', { 'aria-label': title }, h('form', { onsubmit },
    h('h1', {}, title), content, problem, h('div', { class: 'controls' }, button('Cancel', () => dialog.close()), confirm)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise(resolve => dialog.addEventListener('close', () => resolve(dialog.remove())));
}
