export const count = n => Number(n).toLocaleString('en');

export const plural = (n, noun) => `${count(n)} ${noun}${Number(n) === 1 ? '' : 's'}`;

export const rounded = n => n.toLocaleString('en', n < 100 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 });

export function bytes(n) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  return `${Number((n / 1024 ** power).toFixed(1))} ${units[power]}`;
}

// duration gives the two largest units of a time in milliseconds.
export function duration(ms) {
  const s = Math.floor(Math.max(ms, 0) / 1000);
  if (s < 10) return `${Number((Math.max(ms, 0) / 1000).toFixed(1))}s`;
  if (s < 60) return `${s}s`;
  const pair = (large, unit, small, subunit) => `${Math.floor(large)}${unit} ${String(Math.floor(small)).padStart(2, '0')}${subunit}`;
  if (s < 3600) return pair(s / 60, 'm', s % 60, 's');
  if (s < 86400) return pair(s / 3600, 'h', s / 60 % 60, 'm');
  return pair(s / 86400, 'd', s / 3600 % 24, 'h');
}

export function clock(date) {
  const day = date.toDateString() === new Date().toDateString() ? '' : date.toLocaleDateString('en', { month: 'short', day: 'numeric' }) + ' ';
  return day + date.toLocaleTimeString('en', { hourCycle: 'h23' });
}

export const since = age => clock(new Date(Date.now() - age));
