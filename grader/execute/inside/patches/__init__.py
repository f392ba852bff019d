"""Every change that a run makes to Python and its libraries, so that a notebook behaves as it did for its student.

None of it is a guard. `inside/patching.py` and `inside/child.py` apply them.

Module                  Changes
redirect                open, os.stat, listdir, scandir, mkdir, chdir, urlopen: the student's paths lead to the data
renaming                os.rename, os.replace: they work between folders at Landlock version 1
prompts                 input, getpass, sys.stdin: the replies that the student typed
randomness              random, numpy.random: seeded, or given other seeds
signals                 os.kill: reaches the run's own processes on old kernels
event_loop              asyncio.create_task, get_running_loop: one loop lasts from cell to cell
magics                  !command, x = !command, %pip and other installers, Colab's magics
warning_text            warnings.formatwarning: no paths of this machine
plots                   draw_idle, matplotlib.use, the PNG formatter: inline, and only where someone will see it
fonts                   Matplotlib's font search and mathtext: Japanese in any font, and beside mathematics
lines                   Axes.plot, axline, contour and their like: report the straight lines that they draw
progress_bars           tqdm.notebook, tqdm.auto: need no widgets
data_sets               sklearn.datasets.load_wine and its like: leave rows out on hidden data
pytorch                 torch: seeded; tensors go between processes as copies
on_import               sys.meta_path: applies the last six when their library is imported

standins/ is first on the path of every Python of a run:
sitecustomize           os.cpu_count, os.path.exists, multiprocessing's locks and heap, psutil; finds lent packages;
                        gives rewritten functions an idle probe in joblib's workers
google.colab, japanize_matplotlib, pip      replace those packages
otter, nose             an imported notebook needs neither: otter's calls do nothing, and nose.tools is unittest's
"""
