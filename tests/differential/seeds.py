"""Valid objects of the built-in kinds, with many optional fields set, and blocks to add to them."""

from tests.support import objects as o

PROBE = {"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 5}
CONTAINER = {
    "imagePullPolicy": "IfNotPresent",
    "args": ["serve"],
    "ports": [{"name": "http", "containerPort": 8080}, {"name": "metrics", "containerPort": 9090}],
    "env": [{"name": "MODE", "value": "fast"}, *o.reads("creds")["env"]],
    "envFrom": [{"configMapRef": {"name": "settings"}}],
    "resources": {"requests": {"cpu": "100m", "memory": "1Gi"}, "limits": {"memory": "2Gi"}},
    "readinessProbe": PROBE,
    "securityContext": {"runAsUser": 1000, "allowPrivilegeEscalation": False},
    "volumeMounts": [{"name": "files", "mountPath": "/etc/app", "readOnly": True}],
}
POD = {
    "serviceAccountName": "web",
    "nodeSelector": {"disk": "ssd"},
    "tolerations": [
        {"key": "dedicated", "operator": "Equal", "value": "web", "effect": "NoSchedule"}
    ],
    "volumes": [*o.mounts("creds")["volumes"], {"name": "scratch"}],
}
ROLLING = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
JOB = o.job("x", {"env": CONTAINER["env"], "resources": CONTAINER["resources"]})
VOLUME = {
    "capacity": {"storage": "1Gi"},
    "accessModes": ["ReadWriteOnce"],
    "hostPath": {"path": "/data"},
}
PEER = {"podSelector": {"matchLabels": {"app": "web"}}}

SEEDS = [
    o.deployment("x"),
    o.changed(o.deployment("x", CONTAINER, **POD), spec__strategy=ROLLING, spec__replicas=2),
    o.workload("DaemonSet", "x", CONTAINER, **POD),
    o.stateful_set("x"),
    o.changed(
        o.stateful_set("x"),
        spec__podManagementPolicy="Parallel",
        spec__updateStrategy={"type": "RollingUpdate"},
    ),
    JOB,
    o.changed(
        JOB,
        spec__completionMode="Indexed",
        spec__completions=2,
        spec__parallelism=2,
        spec__suspend=True,
    ),
    o.thing(
        "batch/v1",
        "CronJob",
        "x",
        spec={"schedule": "0 3 * * *", "jobTemplate": {"spec": JOB["spec"]}},
    ),
    o.thing("v1", "Pod", "x", spec=o.pod_spec(CONTAINER, **POD)),
    o.service("x"),
    o.service("x", clusterIP="None"),
    o.service(
        "x", type="LoadBalancer", loadBalancerClass="example.com/lb", externalTrafficPolicy="Local"
    ),
    o.claim("x", storageClassName="fast", volumeName="disk"),
    o.thing("v1", "PersistentVolume", "x", spec=VOLUME),
    o.storage_class("x", parameters={"type": "ssd"}, reclaimPolicy="Retain"),
    o.thing(
        "storage.k8s.io/v1",
        "CSIDriver",
        "x",
        spec={"attachRequired": False, "fsGroupPolicy": "File"},
    ),
    o.thing("scheduling.k8s.io/v1", "PriorityClass", "x", value=100, description="web"),
    o.thing(
        "networking.k8s.io/v1", "IngressClass", "x", spec={"controller": "example.com/ingress"}
    ),
    o.thing("node.k8s.io/v1", "RuntimeClass", "x", handler="sandbox"),
    o.thing("v1", "Secret", "x", type="Opaque", data={"key": "YQ=="}),
    o.thing("v1", "Secret", "x", immutable=True, data={"key": "YQ=="}),
    {**o.config_map("x", mode="fast"), "immutable": True},
    o.binding("x"),
    o.rights("x", "- pods get list")[1],
    o.thing(
        "policy/v1",
        "PodDisruptionBudget",
        "x",
        spec={"minAvailable": 1, "selector": PEER["podSelector"]},
    ),
    o.thing(
        "v1", "ResourceQuota", "x", spec={"hard": {"pods": "10"}, "scopes": ["NotTerminating"]}
    ),
    o.thing("discovery.k8s.io/v1", "EndpointSlice", "x", addressType="IPv4"),
    o.ingress("x"),
    o.thing(
        "networking.k8s.io/v1",
        "NetworkPolicy",
        "x",
        spec={**PEER, "ingress": [{"from": [PEER], "ports": [{"port": 80}]}]},
    ),
    o.autoscaler("x"),
    o.webhook(name="x", failurePolicy="Ignore"),
]

SIDECAR = {"name": "proxy", "image": "proxy:1", "restartPolicy": "Always"}
SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
TERM = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}
EXIT = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}
#: What only some releases of Kubernetes take.
DATED = {
    "accessModes": [["ReadWriteOncePod"]],
    "affinity": [
        {
            "podAntiAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": [
                    {**TERM, "matchLabelKeys": ["pod-template-hash"]}
                ]
            }
        }
    ],
    "appArmorProfile": [{"type": "RuntimeDefault"}],
    "backoffLimitPerIndex": [1],
    "dnsConfig": [{"searches": ["_tcp.example.com"]}, {"searches": ["example.com"]}],
    "env": [[{"name": "Logging:Level", "value": "a"}], [{"name": "1st", "value": "a"}]],
    "hostUsers": [False],
    "hostnameOverride": ["web"],
    "initContainers": [[SIDECAR], [{**SIDECAR, "startupProbe": {"tcpSocket": {"port": 80}}}]],
    "lifecycle": [{"preStop": {"sleep": {"seconds": seconds}}} for seconds in (0, 5)],
    "managedBy": ["example.com/queue"],
    "matchConditions": [[{"name": "all", "expression": "true"}]],
    "minReplicas": [0],
    "operator": ["Gt"],
    "ordinals": [{"start": 1}],
    "podFailurePolicy": [{"rules": [EXIT]}],
    "podReplacementPolicy": ["Failed"],
    "recursiveReadOnly": ["Disabled"],
    "resizePolicy": [[{"resourceName": "cpu", "restartPolicy": "NotRequired"}]],
    "schedule": ["CRON_TZ=UTC 0 1 * * *"],
    "schedulingGates": [[{"name": "example.com/wait"}]],
    "seLinuxChangePolicy": ["Recursive"],
    "seLinuxMount": [True],
    "supplementalGroupsPolicy": ["Strict"],
    "timeZone": ["Etc/UTC"],
    "topologySpreadConstraints": [
        [{**SPREAD, "minDomains": 2}],
        [{**SPREAD, "nodeTaintsPolicy": "Honor"}],
    ],
    "trafficDistribution": ["PreferClose", "PreferSameNode"],
    "unhealthyPodEvictionPolicy": ["AlwaysAllow"],
    "volumeAttributesClassName": ["gold"],
}

#: Values that real charts give a field of this name: defaults spelled out, and alternatives.
CHOICES = {
    "accessModes": [["ReadWriteMany"], ["ReadWriteOnce", "ReadOnlyMany"]],
    "activeDeadlineSeconds": [60],
    "addressType": ["IPv6"],
    "allowVolumeExpansion": [True],
    "annotations": [{}, {"note": "a"}],
    "attachRequired": [True, False],
    "backoffLimit": [2, 6],
    "clusterIP": ["None", ""],
    "completionMode": ["Indexed", "NonIndexed"],
    "completions": [1, 3],
    "concurrencyPolicy": ["Forbid", "Allow"],
    "dnsPolicy": ["ClusterFirst", "Default", "None"],
    "emptyDir": [{}],
    "exec": [{"command": ["true"]}],
    "externalName": ["web.example.com"],
    "externalTrafficPolicy": ["Local", "Cluster"],
    "failurePolicy": ["Fail"],
    "fsGroupPolicy": ["None", "ReadWriteOnceWithFSType"],
    "hostNetwork": [True, False],
    "hostPort": [8080, 8081],
    "image": ["app:2", "app:latest"],
    "imagePullPolicy": ["Always", "IfNotPresent"],
    "immutable": [True, False],
    "ipFamilyPolicy": ["PreferDualStack", "SingleStack"],
    "labels": [{}, {"chart": "web-2"}],
    "livenessProbe": [PROBE, {"tcpSocket": {"port": 8080}}],
    "loadBalancerClass": ["example.com/other"],
    "matchExpressions": [[], [{"key": "app", "operator": "Exists"}]],
    "maxUnavailable": [0, 1, "50%"],
    "minReadySeconds": [0, 10],
    "mountOptions": [["noatime"]],
    "nodeSelector": [{}, {"zone": "a"}],
    "parallelism": [1, 3],
    "parameters": [{}],
    "persistentVolumeClaimRetentionPolicy": [{"whenDeleted": "Delete"}],
    "podInfoOnMount": [True],
    "podManagementPolicy": ["OrderedReady", "Parallel"],
    "preemptionPolicy": ["Never", "PreemptLowerPriority"],
    "privileged": [True],
    "protocol": ["TCP", "UDP"],
    "reclaimPolicy": ["Delete", "Retain"],
    "replicas": [0, 3],
    "resources": [{}],
    "restartPolicy": ["Always", "Never", "OnFailure"],
    "revisionHistoryLimit": [3, 10],
    "scopes": [["Terminating"]],
    "securityContext": [{}, {"runAsUser": 1}],
    "sessionAffinity": ["ClientIP", "None"],
    "storage": ["1024Mi", "2Gi", "500Mi", 1073741824],
    "storageClassName": ["", "slow"],
    "strategy": [{"type": "Recreate"}, {"type": "Recreate", "rollingUpdate": None}, ROLLING],
    "suspend": [True, False],
    "terminationGracePeriodSeconds": [30, 60],
    "type": [
        "Opaque",
        "kubernetes.io/tls",
        "ClusterIP",
        "NodePort",
        "LoadBalancer",
        "ExternalName",
        "Recreate",
        "OnDelete",
    ],
    "updateStrategy": [{"type": "OnDelete"}, {"type": "OnDelete", "rollingUpdate": None}],
    "valueFrom": [{"fieldRef": {"fieldPath": "metadata.name"}}],
    "volumeBindingMode": ["Immediate", "WaitForFirstConsumer"],
    "volumeLifecycleModes": [["Persistent"], ["Ephemeral"]],
    "volumeMode": ["Filesystem", "Block"],
}
CHOICES |= {name: CHOICES.get(name, []) + values for name, values in DATED.items()}
