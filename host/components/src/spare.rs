//! Making and unmaking instances is much of a call's cost, so another thread does both between calls.
//! No instance is ever used twice.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, LazyLock};
use std::thread;

use parking_lot::Mutex;
use wasmtime::component::{Instance, InstancePre};
use wasmtime::{Store, UpdateDeadline};

use crate::imports::{Lent, State};
use crate::limits::{Budget, Ticker};

/// Where a plugin's instances come from.
pub(crate) struct Supply {
    pre: InstancePre<State>,
    pub(crate) ticker: Arc<Ticker>,
    /// Its budget is paused.
    spare: Mutex<Option<Fresh>>,
}

pub(crate) struct Fresh {
    pub(crate) store: Store<State>,
    pub(crate) instance: Instance,
}

/// If the thread is behind, or could not be started, callers do the work themselves.
static USED: LazyLock<SyncSender<(Fresh, Arc<Supply>)>> = LazyLock::new(|| {
    let (sender, used) = sync_channel::<(Fresh, Arc<Supply>)>(1);
    let work = move || used.into_iter().for_each(|(_used, supply)| supply.restock());
    let _ = thread::Builder::new().name("plugin-supply".into()).spawn(work);
    sender
});

impl Supply {
    pub(crate) fn new(pre: InstancePre<State>, ticker: Arc<Ticker>) -> Arc<Self> {
        Arc::new(Self { pre, ticker, spare: Mutex::default() })
    }

    pub(crate) fn take(&self) -> wasmtime::Result<Fresh> {
        let Some(mut spare) = self.spare.lock().take() else { return self.make() };
        spare.store.data_mut().budget.resume();
        Ok(spare)
    }

    pub(crate) fn discard(self: &Arc<Self>, mut used: Fresh) {
        used.store.data_mut().lent = Lent::Nothing;
        let _ = USED.try_send((used, self.clone()));
    }

    /// A failure is left for the next call to meet.
    fn restock(&self) {
        if self.spare.lock().is_none()
            && let Ok(mut fresh) = self.make()
        {
            fresh.store.data_mut().budget.pause();
            *self.spare.lock() = Some(fresh);
        }
    }

    fn make(&self) -> wasmtime::Result<Fresh> {
        let state = State { lent: Lent::Nothing, budget: Budget::new(), draws: 0 };
        let mut store = Store::new(self.pre.engine(), state);
        store.limiter(|state| &mut state.budget);
        store.epoch_deadline_callback(|store| {
            store.data().budget.check_time().map(|()| UpdateDeadline::Continue(1))
        });
        store.set_epoch_deadline(1);
        let _running = self.ticker.run();
        let instance = self.pre.instantiate(&mut store)?;
        Ok(Fresh { store, instance })
    }
}
