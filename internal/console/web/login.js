import { logIn, Refusal } from './api.js';
import { h } from './dom.js';

export function loginForm(done) {
  const user = h('input', { name: 'user', placeholder: 'default', autocomplete: 'username', autocapitalize: 'none', spellcheck: 'false' });
  const password = h('input', { name: 'password', type: 'password', autocomplete: 'current-password', autofocus: true });
  const problem = h('p', { class: 'problem', role: 'alert' });
  const onsubmit = event => {
    event.preventDefault();
    logIn(user.value, password.value).then(done, error => {
      problem.textContent = error.status === 401 ? 'The user or the password is wrong, or the user is turned off.'
        : error instanceof Refusal ? error.message : 'The member did not answer.';
    });
  };
  return h('form', { class: 'card login', onsubmit },
    h('h1', {}, 'Log in'), h('p', { class: 'quiet' }, 'Use the same user and password as for redis-cli.'),
    h('label', {}, 'User', user), h('label', {}, 'Password', password), problem, h('button', { class: 'solid' }, 'Log in'));
}
