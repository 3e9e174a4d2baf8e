package supervise

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// These are only kept from ending this process: the console tells the command itself.
func forwardedSignals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }

// RunHelper reports false: a job object needs no helper.
func RunHelper([]string) (isHelper bool, err error) { return false, nil }

// PassOnInterrupt does nothing: Ctrl-C reaches every process of a console.
func PassOnInterrupt() {}

// A group is a job object, whose processes Windows kills when this process ends.
type group struct {
	job     windows.Handle
	changes chan int // the command's exit code
}

func startGroup(j Job) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{job: job, changes: make(chan int, 1)}
	if err := g.launch(j); err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

func (g *group) launch(j Job) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	command := exec.Command(j.Args[0], j.Args[1:]...)
	command.Env = append(os.Environ(), j.Env...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED} // so it starts nothing outside the job
	if err := command.Start(); err != nil {
		return StartError{err}
	}
	if err := g.adopt(uint32(command.Process.Pid)); err != nil {
		return errors.Join(err, command.Process.Kill())
	}
	go func() {
		_ = command.Wait() // its error is the exit code
		g.changes <- command.ProcessState.ExitCode()
	}()
	return nil
}

func (g *group) adopt(pid uint32) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, pid)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(g.job, process); err != nil {
		return err
	}
	return resume(pid)
}

// resume must look for the process's one thread, since os/exec closes its handle.
func resume(pid uint32) error {
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(threads)
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(threads, &entry); err == nil && entry.OwnerProcessID != pid; {
		err = windows.Thread32Next(threads, &entry)
	}
	if err != nil {
		return err
	}
	thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(thread)
	_, err = windows.ResumeThread(thread)
	return err
}

func (g *group) gone() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_                     [4]int64
		_, _, activeProcesses uint32
		_                     uint32
	}
	err := windows.QueryInformationJobObject(g.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err == nil && accounting.activeProcesses == 0
}

func (g *group) handle(code int) (exit Exit, over bool) { return Exit{Status: code}, true }

// terminate reports false: Windows cannot ask only these processes to stop.
func (g *group) terminate() bool   { return false }
func (g *group) forward(os.Signal) {}
func (g *group) tend() error       { return nil }
func (g *group) kill()             { _ = windows.TerminateJobObject(g.job, 1) }
func (g *group) close()            { _ = windows.CloseHandle(g.job) }
